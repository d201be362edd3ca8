/* Keeping the ledger's own time and page faults out of the call statistics.
 *
 * A booking is too short to bear two readings of the clock. So one in many is timed, and each takes the mean of those
 * out of its gap. Slow work is always timed. */
#pragma once

#include "agent/calls/time/clock.h"
#include "agent/core/per_thread.h"

enum { COST_SCALE = 64 };

SHARED PER_THREAD struct ledger_cost {
    uint64_t began; /* When the present booking began, if it is timed, or else when its slow work did. */
    uint32_t until_timed;
    uint32_t mean; /* In ticks, times COST_SCALE. */
    bool is_slow;
} ledger_cost;

/* For work within a booking that takes far longer than usual. */
void ledger_note_slow_work(void);
/* Zeroed private pages, or NULL. A forked child finds them zeroed again, so a fork copies nothing. */
void *ledger_pages(size_t size);

void ledger_cost_measure(struct ledger_cost *cost, struct thread *thread);

HOT void ledger_cost_begin(struct ledger_cost *cost) {
    if (unlikely(!cost->until_timed--))
        cost->began = ticks();
}

/* `thread` is NULL if it has no statistics, or if they are leaving this time out already. */
HOT void ledger_cost_end(struct ledger_cost *cost, struct thread *thread) {
    if (unlikely(cost->began)) {
        ledger_cost_measure(cost, thread);
    } else if (thread) {
        uint32_t mean = cost->mean / COST_SCALE;
        thread->record->last += mean;
        thread->record->overhead += mean;
        thread->gaps.began += mean;
    }
}
