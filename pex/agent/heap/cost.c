/* Keeping the ledger's own time and page faults out of the call statistics. */
#include "agent/heap/cost.h"

#include <sys/mman.h>

#include "agent/calls/deferral.h"
#include "agent/heap/booking.h"

enum { BOOKINGS_PER_TIMING = 128, LONGEST_QUICK_NS = 2000 };

PER_THREAD struct ledger_cost ledger_cost;

void ledger_note_slow_work(void) {
    if (per_thread_peek(visitor)->visit && !per_thread_peek(ledger_cost)->slow_since)
        per_thread(ledger_cost)->slow_since = ticks();
}

void *ledger_pages(size_t size) {
    void *pages = this_thread->counting ? thread_pages(size) : kernel_pages(size);
    if (pages)
        KERNEL(madvise, pages, size, MADV_WIPEONFORK);
    return pages;
}

uint64_t ledger_cost_start(void) {
    struct ledger_cost *cost = per_thread(ledger_cost);
    cost->until_timed = 1;
    cost->was_slow = false;
    return ticks();
}

/* A free does not hold its thread, and a gap with many bookings would overflow what is packed. */
static void exclude(struct thread *thread, uint64_t since) {
    const void *slot = thread->hook_slot;
    struct hold hold = thread_hold(thread);
    thread->hook_slot = slot ?: &hold;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (thread->counting && session_is_collecting()) {
        uint64_t last = thread->record->last;
        gaps_unpack(thread);
        clock_exclude(thread, since);
        ledger_cost_shift_sample(thread, thread->record->last - last);
    }
    thread_release(thread, hold);
    if (!slot)
        thread_leave_hook(thread);
}

void ledger_cost_learn(enum booking_cost kind, uint64_t began) {
    uint64_t now = ticks();
    struct ledger_cost *cost = per_thread(ledger_cost);
    if (!cost->was_slow && (int64_t)(now - began) < ticks_of_ns(LONGEST_QUICK_NS))
        cost->means[kind] += now - began - cost->means[kind] / COST_SCALE;
    /* At random, or it could fall into step with the program's loop. */
    cost->until_timed = (now * HASH_FACTOR >> 32) % (2 * BOOKINGS_PER_TIMING);
    if (thread_is_current(this_thread))
        exclude(this_thread, now);
}

void ledger_cost_charge_slow_work(struct ledger_cost *cost, struct thread *thread) {
    if (thread)
        exclude(thread, cost->slow_since);
    cost->slow_since = 0;
    cost->was_slow = true;
}
