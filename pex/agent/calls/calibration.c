/* What every language's calibration needs. */
#include "agent/calls/calibration.h"

static struct procedure caller = {.id = ROOT_PROCEDURE, .selected = true, .opens = true, .published = true};

struct thread *calibration_thread(void) {
    static LARGE struct frame stack[16];
    static LARGE struct thread scratch;
    scratch = (struct thread){.epoch = NO_EPOCH,
                              .base = stack,
                              .top = stack,
                              .limit = stack + COUNT_OF(stack) - 1,
                              .buckets = scratch.buckets,
                              .hash_shift = scratch.hash_shift,
                              .pace_due = UINT64_MAX, /* With no reading of the pace, the thread's costs stay 0. */
                              .tid = KERNEL(gettid)};
    if (!thread_enrol(&scratch, "") || scratch.is_unrecorded)
        return NULL;
    scratch.record->root = 0; /* The runner passes over such a record, and all its nodes. */
    this_thread = &scratch;
    trace_begin_calibration();
    clock_restart(&scratch);
    calls_push(&scratch, &caller, NULL, false);
    return &scratch;
}

void calibration_end(struct thread *thread, struct thread *own) {
    calls_unwind(thread);
    trace_end_calibration();
    this_thread = own;
}

struct stopwatch calibration_start(struct thread *thread) {
    int64_t pace = pace_measure_steadily(session.options & USE_CYCLE_COUNTER);
    thread->epoch = control.epoch;
    clock_charge(thread, 0);
    return (struct stopwatch){thread->record->totals.elapsed, thread->base[1].node->elapsed, pace};
}

void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timings *timings) {
    clock_charge(thread, 0);
    while (thread->top > thread->base + 1)
        calls_pop(thread);
    int64_t whole = thread->record->totals.elapsed - stopwatch.whole,
            paces = stopwatch.pace + pace_measure_steadily(session.options & USE_CYCLE_COUNTER);
    int64_t in_callee = whole - (thread->base[1].node->elapsed - stopwatch.outside);
    if (!thread_is_current(thread) || in_callee < 0 || timings->count == CALIBRATION_ROUNDS)
        return;
    struct timing round = {(2 * whole << PACE_BITS) / paces, (2 * in_callee << PACE_BITS) / paces};
    int rank = timings->count++;
    for (; rank && timings->rounds[rank - 1].whole > round.whole; rank--)
        timings->rounds[rank] = timings->rounds[rank - 1];
    timings->rounds[rank] = round;
}

struct cost calibration_cost(const struct timings *plain, const struct timings *hooked, int calls) {
    struct timing without = plain->rounds[plain->count / 2], with = hooked->rounds[hooked->count / 2];
    if (!without.whole || !with.whole)
        return (struct cost){0};
    int64_t cost = clamp((with.whole - without.whole) / calls, 0, INT32_MAX);
    int64_t callee = (__int128)cost * with.in_callee / with.whole;
    return (struct cost){callee, cost - callee};
}
