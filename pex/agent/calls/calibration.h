/* What every language's calibration needs: a thread whose figures are thrown away, and a way to time loops on it. */
#pragma once

#include "agent/calls/calls.h"

enum { CALIBRATION_ROUNDS = 11 };

/* A loop's time, and the part of it in the procedures that the loop calls. Both are in the units of `calibrated_costs`.
 */
struct timing {
    int64_t whole, in_callee;
};

struct timings {
    int count;
    struct timing rounds[CALIBRATION_ROUNDS]; /* Quickest first. */
};

struct stopwatch {
    int64_t whole, outside, pace;
};

/* Makes `this_thread` a scratch thread, with one frame on its stack as a real caller has. NULL if there is no room. */
struct thread *calibration_thread(void);
void calibration_end(struct thread *thread, struct thread *own);

struct stopwatch calibration_start(struct thread *thread);
void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timings *timings);
/* From the median rounds. Caller and callee share the cost as they shared the hooked loop's time. */
struct cost calibration_cost(const struct timings *plain, const struct timings *hooked, int calls);
