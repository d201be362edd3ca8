/* What every language's calibration needs. */
#include "agent/calls/time/calibration.h"

static struct procedure caller = {.id = ROOT_PROCEDURE, .selected = true, .opens = true, .published = true};

static struct sample_sum samples;
static struct thread *own; /* The state that the scratch thread stands in for. */

struct thread *calibration_thread(void) {
    static LARGE struct frame stack[16];
    static LARGE struct thread scratch;
    scratch = (struct thread){.epoch = NO_EPOCH,
                              .claimed = true, /* A claim would put the thread's own state in its place. */
                              .base = stack,
                              .top = stack,
                              .limit = stack + COUNT_OF(stack) - 1,
                              .buckets = scratch.buckets,
                              .hash_mask = scratch.hash_mask,
                              .latency = scratch.latency,
                              .pace_due = UINT64_MAX, /* With no reading of the pace, the thread's costs stay 0. */
                              .tid = KERNEL(gettid)};
    if (!thread_enrol(&scratch, "") || scratch.is_unrecorded)
        return NULL;
    scratch.record->root = 0; /* The runner passes over such a record, and all its nodes. */
    own = this_thread;
    this_thread = &scratch;
    trace_begin_calibration();
    gaps_start(&scratch);
    scratch.gaps.calibration = &samples;
    clock_restart(&scratch);
    calls_push(&scratch, &caller, (void *)UINTPTR_MAX, false); /* As a native frame above all others. */
    return &scratch;
}

void calibration_end(struct thread *thread) {
    calls_unwind(thread);
    trace_end_calibration();
    this_thread = own;
}

static int64_t elapsed_so_far(struct thread *thread) {
    clock_charge(thread);
    return thread->record->totals.elapsed + thread->gaps.excess + thread->gaps.owed;
}

struct stopwatch calibration_start(struct thread *thread, bool times_all) {
    int64_t pace = pace_measure_steadily(session.options & USE_CYCLE_COUNTER);
    thread->epoch = control.epoch;
    int64_t elapsed = elapsed_so_far(thread);
    thread->gaps.all_timed = times_all ? UINT32_MAX : 0;
    return (struct stopwatch){elapsed, pace};
}

static void add_round(struct timings *timings, int64_t round) {
    int rank = timings->count++;
    for (; rank && timings->rounds[rank - 1] > round; rank--)
        timings->rounds[rank] = timings->rounds[rank - 1];
    timings->rounds[rank] = round;
}

void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timings *timings) {
    int64_t elapsed = elapsed_so_far(thread) - stopwatch.elapsed,
            paces = stopwatch.pace + pace_measure_steadily(session.options & USE_CYCLE_COUNTER);
    while (thread->top > thread->base + 1)
        calls_pop(thread);
    if (!thread_is_current(thread) || elapsed < 0 || timings->count == CALIBRATION_ROUNDS)
        return;
    add_round(timings, (2 * elapsed << PACE_BITS) / paces);
}

/* A branch predictor that has not settled only ever adds time, so both figures are from the second quickest round. */
int32_t calibration_sample_cost(struct thread *thread, void (*run)(void), const struct timings *plain, int gaps) {
    enum { SAMPLE_FACTOR = 12, RUNS_IN_ROUND = 6 };
    struct timings whole = {0}, blank = {0};
    int64_t paces = 0;
    calibrated_costs[COST_OF_SAMPLE] = 0;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        samples = (struct sample_sum){0};
        thread->gaps.sample_factor = SAMPLE_FACTOR + round;
        paces += calibration_start(thread, false).pace;
        for (int turn = 0; turn < RUNS_IN_ROUND; turn++)
            run();
        if (samples.count) {
            add_round(&whole, (samples.time << PACE_BITS) / samples.count);
            add_round(&blank, (samples.blanks << PACE_BITS) / samples.count);
        }
    }
    thread->gaps.sample_factor = 1;
    int64_t work = plain->rounds[plain->count / 2] * paces / CALIBRATION_ROUNDS / gaps;
    return blank.rounds[1] ? clamp((whole.rounds[1] - work) * (1 << PACE_BITS) / blank.rounds[1], 0, INT32_MAX) : 0;
}

int32_t calibration_cost(const struct timings *plain, const struct timings *hooked, int count) {
    int64_t without = plain->rounds[plain->count / 2], with = hooked->rounds[hooked->count / 2];
    return without && with ? clamp((with - without) / count, 0, INT32_MAX) : 0;
}
