/* Keeping the ledger's own time and page faults out of the call statistics.
 *
 * A booking is too short to bear two readings of the clock. So one in many is timed, and each adds the mean of those to
 * the hooks' cost in its gap. Slow work is always timed. */
#pragma once

#include "agent/calls/time/clock.h"
#include "agent/core/per_thread.h"

enum booking_cost { COST_OF_ADDING, COST_OF_REMOVING, BOOKING_COSTS };
enum { COST_SCALE = 32 };

SHARED PER_THREAD struct ledger_cost {
    uint64_t slow_since; /* When the present booking's slow work began, or 0. */
    int32_t until_timed;
    bool was_slow;
    uint32_t means[BOOKING_COSTS]; /* In ticks, times COST_SCALE. */
} ledger_cost;

/* For work within a booking that takes far longer than usual. */
void ledger_note_slow_work(void);
/* Zeroed private pages, or NULL. A forked child finds them zeroed again, so a fork copies nothing. */
void *ledger_pages(size_t size);

/* Whether this booking is to be timed, between the next two functions. */
HOT bool ledger_cost_is_due(void) {
    return per_thread_offset && per_thread(ledger_cost)->until_timed-- <= 0;
}

uint64_t ledger_cost_start(void);
void ledger_cost_learn(enum booking_cost kind, uint64_t began);

void ledger_cost_charge_slow_work(struct ledger_cost *cost, struct thread *thread);

HOT void ledger_cost_shift_sample(struct thread *thread, uint64_t time) {
    if (unlikely(thread->gaps.tick == GAP_SAMPLED)) {
        thread->gaps.began += time;
        thread->gaps.blank_began += time;
    }
}

/* Ends a booking. `thread` is NULL if it has no statistics, or if they are leaving this time out already. */
HOT void ledger_cost_charge(struct ledger_cost *cost, struct thread *thread, enum booking_cost kind) {
    uint64_t mean = cost->means[kind] / COST_SCALE;
    if (thread && likely(!gaps_are_all_timed)) {
        thread->gaps.packed += mean << PACKED_BITS;
        ledger_cost_shift_sample(thread, mean);
    } else if (thread) {
        struct thread_record *record = __atomic_load_n(&thread->record, __ATOMIC_RELAXED);
        if (record) {
            record->last += mean;
            record->overhead += mean;
        }
    }
    if (unlikely(cost->slow_since))
        ledger_cost_charge_slow_work(cost, thread);
}
