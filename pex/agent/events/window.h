/* A writer's window on the pool: the few blocks around its own, which are all of the pool that it has mapped. */
#pragma once

#include "abi/pool.h"
#include "agent/core/agent.h"

struct pool_window {
    char *base;
    uint32_t first, count; /* In pages of the file, whose header is page 0. */
};

static inline bool window_holds(const struct pool_window *window, uint64_t page) {
    return page - window->first < window->count;
}

/* A new window that begins at this page, to follow `last`, which may be empty. Its base is NULL if the job has no
 * address space to spare. It needs no descriptor and takes no lock. */
struct pool_window window_open(struct pool_header *pool, const struct pool_window *last, uint64_t page);
/* Makes `*window` the other one, and unmaps what it was, unless the two are the same. */
void window_replace(struct pool_window *window, struct pool_window other);
