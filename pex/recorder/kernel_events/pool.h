/* The runner's way into a trace's pool: it writes events for the threads of others, with the session's clock. */
#pragma once

#include "agent/events/writer.h"
#include "recorder/core/base.h"

/* NULL outside a trace. */
SHARED struct pool_header *pool;

/* `cycles_per_ns` is 0 if the session's ticks are those of the monotonic clock. Returns 0, or the error's number. */
int pool_open(const char *path, double cycles_per_ns);
void pool_close(void);

/* For the calling thread to write with. `job` is a number in the outsider's own store. `name` has to last. */
struct writer pool_writer(enum outsider outsider, uint32_t job, pid_t pid, pid_t tid, const char *name);

/* Of a recent time on the monotonic clock. */
uint64_t pool_ticks(uint64_t time_ns);
