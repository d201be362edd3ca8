/* The time for which frames are suspended. The data area shows it while it lasts, so a kill loses none of it. */
#pragma once

#include "agent/calls/thread.h"

/* The cells of the breakdowns that get one frame's suspension, or 0. */
struct await {
    uint32_t own, fold, cumulative;
};

/* The time in which collection has been on, in ticks since the job's first suspension. */
uint64_t await_clock(void);

/* For the frame on top of the stack. Only the innermost of the frames that are suspended together has inline time. */
struct await await_begin(struct thread *thread, bool is_innermost, uint64_t now);
/* Before its end, adds its time to the log of the request with this number. */
void await_log(const struct await *await, uint64_t request, int64_t time);
/* Any thread may end it. */
void await_end(struct await *await, uint64_t now);
