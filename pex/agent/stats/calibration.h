/* What every language's calibration needs: a thread whose figures are thrown away, and a way to time loops on it. */
#pragma once

#include "stats/calls.h"

struct timing {
    int64_t whole, in_callee; /* `whole` is 0 if nothing was timed. */
};

struct stopwatch {
    int64_t whole, outside;
};

/* Makes `this_thread` a stand-in, with one frame on its stack as a real caller has. NULL if there is no room. */
struct thread *calibration_thread(void);
void calibration_end(struct thread *thread, struct thread *own);

struct stopwatch calibration_start(struct thread *thread);
/* Keeps the quickest round, which is the one that nothing disturbed. */
void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timing *best);
/* Caller and callee share the cost as they shared the hooked loop's time. */
struct cost calibration_cost(struct timing plain, struct timing hooked, int calls);
