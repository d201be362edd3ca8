/* What every language's calibration needs. */
#include "stats/calibration.h"

static struct procedure caller = {.id = ROOT_PROCEDURE, .selected = true, .opens = true, .published = true};

struct thread *calibration_thread(void) {
    static struct frame stack[16];
    static struct thread stand_in;
    stand_in = (struct thread){.epoch = NO_EPOCH,
                               .base = stack,
                               .top = stack,
                               .limit = stack + COUNT_OF(stack) - 1,
                               .buckets = stand_in.buckets,
                               .hash_shift = stand_in.hash_shift,
                               .tid = KERNEL(gettid)};
    if (!thread_enrol(&stand_in, ""))
        return NULL;
    stand_in.record->root = 0; /* The runner passes over such a record, and all its nodes. */
    this_thread = &stand_in;
    clock_restart(&stand_in);
    calls_push(&stand_in, &caller, NULL, false);
    return &stand_in;
}

void calibration_end(struct thread *thread, struct thread *own) {
    calls_unwind(thread);
    this_thread = own;
}

struct stopwatch calibration_start(struct thread *thread) {
    thread->epoch = control.epoch;
    clock_charge(thread, 0);
    return (struct stopwatch){thread->record->totals.elapsed, thread->base[1].node->elapsed};
}

void calibration_stop(struct thread *thread, struct stopwatch stopwatch, struct timing *best) {
    clock_charge(thread, 0);
    while (thread->top > thread->base + 1)
        calls_pop(thread);
    int64_t whole = thread->record->totals.elapsed - stopwatch.whole;
    int64_t outside = thread->base[1].node->elapsed - stopwatch.outside;
    if (thread_is_current(thread) && (!best->whole || whole < best->whole))
        *best = (struct timing){whole, whole - outside};
}

struct cost calibration_cost(struct timing plain, struct timing hooked, int calls) {
    if (!plain.whole || !hooked.whole)
        return (struct cost){0};
    int64_t cost = clamp(hooked.whole - plain.whole, 0, INT32_MAX) / calls;
    int64_t callee = cost * hooked.in_callee / hooked.whole;
    return (struct cost){callee, cost - callee};
}
