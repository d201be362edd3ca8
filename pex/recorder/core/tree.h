/* Stacks as they are read, and the tree in which they are counted. */
#pragma once

#include "recorder/core/store.h"

enum { MOST_FRAMES = 2000, NO_NODE = -1 };

struct step {
    uint32_t code_id, position;
};

/* A stack, innermost frame first. */
struct path {
    size_t depth;
    struct step steps[2 * MOST_FRAMES + 4]; /* Native frames, Python's, and a mark at each end. */
};

static inline void path_add(struct path *path, uint32_t code_id, uint32_t position) {
    path->steps[path->depth++] = (struct step){code_id, position};
}

/* The node of a thread's stack. Short of room it is that of the innermost frame alone, or in the end NO_NODE. */
int32_t tree_node(uint32_t thread, const struct path *path);

/* `latest` is the thread's own. A run of samples at one node extends the timed sample that it points to. */
void tree_count(int32_t node, bool waiting, uint32_t count, uint64_t time_ns, struct timed_sample_entry **latest);

void tree_forget(void);
