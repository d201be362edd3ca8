/* What every language's calibration needs: a thread whose figures are thrown away, and a way to time loops on it.
 *
 * Small loops of each kind of call are timed with the hooks out and in. Native jobs after a session's third reuse the
 * first three results. In a managed runtime that cost is subtracted. A processor may run a native hook alongside the
 * program's own work, so there the samples are timed between the edges of the hooks, and the rest is the overhead.
 * Where more was subtracted from a tiny procedure than it took, the rest comes off its caller, so that sums stay true
 * and no time is negative. */
#pragma once

#include "agent/calls/calls.h"

enum { CALIBRATION_ROUNDS = 11 };

/* A loop's times, in the units of `calibrated_costs`. */
struct timings {
    int count;
    int64_t rounds[CALIBRATION_ROUNDS]; /* Quickest first. */
};

struct stopwatch {
    int64_t elapsed, pace;
};

/* Makes `this_thread` a scratch thread, with one frame on its stack as a real caller has. NULL if there is no room. */
struct thread *calibration_thread(void);
void calibration_end(struct thread *thread);

/* `times_all` has the clock read at every event. */
struct stopwatch calibration_start(struct thread *thread, bool times_all);
void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timings *timings);
/* What a sample of a gap holds beyond the gap, in units of which a blank has 1 << PACE_BITS. `run` makes that many
 * gaps, which without hooks took `plain`. */
int32_t calibration_sample_cost(struct thread *thread, void (*run)(void), const struct timings *plain, int gaps);
/* What the second loop takes more than the first, for each of its calls or events. It is from the median rounds. */
int32_t calibration_cost(const struct timings *plain, const struct timings *hooked, int count);
