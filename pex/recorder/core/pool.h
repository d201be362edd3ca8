/* The runner's way into a trace's pool: it writes events for the threads of others, with the session's clock. */
#pragma once

#include "agent/events/writer.h"
#include "recorder/core/tasks.h"

struct pool {
    struct pool_header *header; /* NULL if the recorder writes no events. */
    size_t size;
    uint64_t owner;
    double cycles_per_ns;
    struct clock_pair {
        uint64_t cycles, ns;
    } base, next_base, latest;
};

/* `cycles_per_ns` is 0 if the session's ticks are those of the monotonic clock. Returns 0, or an errno. */
int pool_open(struct pool *pool, const char *path, double cycles_per_ns);
void pool_close(struct pool *pool);

/* A writer with which the calling thread adds the events of a thread of the process. `name` has to outlast it. */
struct writer pool_writer(const struct process *process, enum block_origin origin, pid_t tid, const char *name);

/* Converts a recent time on the monotonic clock to the session's ticks. */
uint64_t pool_ticks(struct pool *pool, uint64_t time_ns);
