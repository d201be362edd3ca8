/* Keeping the ledger's own time and page faults out of the call statistics. */
#include "agent/heap/cost.h"

#include <sys/mman.h>

enum { BOOKINGS_PER_TIMING = 64, LONGEST_QUICK_NS = 2000 };

PER_THREAD struct ledger_cost ledger_cost;

void ledger_note_slow_work(void) {
    struct ledger_cost *cost = per_thread(ledger_cost);
    if (cost) {
        cost->began = cost->began ?: ticks();
        cost->is_slow = true;
    }
}

void *ledger_pages(size_t size) {
    void *pages = this_thread->counting ? thread_pages(size) : kernel_pages(size);
    if (pages)
        KERNEL(madvise, pages, size, MADV_WIPEONFORK);
    return pages;
}

void ledger_cost_measure(struct ledger_cost *cost, struct thread *thread) {
    uint64_t now = ticks();
    int64_t spent = now - cost->began;
    if (!cost->is_slow && spent < ticks_of_ns(LONGEST_QUICK_NS))
        cost->mean += spent - cost->mean / COST_SCALE;
    if (cost->until_timed == UINT32_MAX) /* At random, or it could fall into step with the program's loop. */
        cost->until_timed = (now * HASH_FACTOR >> 32) % (2 * BOOKINGS_PER_TIMING);
    if (thread) {
        uint64_t last = thread->record->last;
        clock_exclude(thread, cost->began);
        thread->gaps.began += thread->record->last - last;
    }
    cost->began = cost->is_slow = 0;
}
