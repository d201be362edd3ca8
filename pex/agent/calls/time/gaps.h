/* Which gaps between a thread's events are timed, and what the others are charged.
 *
 * A gap belongs to the path on top of the stack. A path's gaps are timed while they are long enough to bear a reading
 * of the clock. After that each is charged the path's mean, and a run of such gaps is a window, with a reading at each
 * end. Three things keep the sums true:
 *
 * - One gap in GAPS_PER_SAMPLE, chosen at random, is timed as a sample. It corrects the mean, and what was charged for
 *   all the gaps that it stands for.
 * - What the windows took beyond their charges is shared out among the samples.
 * - A gap that is long after all is caught by the kernel's tick, or by a blocking call's interposer. Its path gets that
 *   time, and is timed again for as long as such gaps pay for it. */
#pragma once

#include "agent/calls/thread.h"
#include "agent/calls/time/kernel_tick.h"
#include "arch/cpu.h"

/* The values of `gaps.tick` that no tick has. */
enum { GAP_BLOCKS = INT32_MAX - 2, GAP_SAMPLED, GAP_TIMED };

/* The `sample_cost` of a sample that the native gate has begun, as its last act. */
enum { FROM_GATE = -1 };

/* Set if no gap is ever estimated. A trace needs the time of every event, and
 * without a cycle counter a reading is too slow to time a short gap. */
SHARED bool gaps_are_all_timed;

void gaps_configure(void);
/* For a thread that begins to count. Its first gaps are all timed, so that a short run has no estimates. */
void gaps_start(struct thread *thread);
/* Has all of the thread's next gaps timed, for a while. */
void gaps_time_all(struct thread *thread);
/* Reads the clock, and settles the gap or window that ends here. `next` gets the gap that begins. If it is NULL, that
 * gap is timed. */
void gaps_read_clock(struct thread *thread, const struct node *next);

/* Whether the present gap may end with no reading of the clock. */
HOT bool gaps_in_window(const struct thread *thread) {
    return likely(thread->gaps.tick == *kernel_tick);
}

/* `gaps.packed` has the means that were charged in its lowest field, and the hooks' costs in the next. The highest
 * counts gaps, and carries out of the word at the gap that is to be a sample. */
enum { PACKED_BITS = 24, PACKED_MASK = (1 << PACKED_BITS) - 1, PACKED_COUNT_SHIFT = 2 * PACKED_BITS };

enum { MOST_IN_WINDOW = 2 * GAPS_PER_SAMPLE - 1, LONGEST_PACKED = PACKED_MASK / (MOST_IN_WINDOW + 1) / 2 };

/* One gap that has this cost. */
HOT uint64_t gaps_pack(int64_t cost) {
    return (uint64_t)cost << PACKED_BITS | 1ull << PACKED_COUNT_SHIFT;
}

HOT int64_t gaps_cost_of(uint64_t packed) {
    return packed >> PACKED_BITS & PACKED_MASK;
}

/* The thread's total, with what is still packed. */
HOT int64_t gaps_elapsed(const struct thread *thread) {
    return thread->record->totals.elapsed + (thread->gaps.packed & PACKED_MASK);
}

/* Charges the path on top. */
HOT void gaps_charge(struct thread *thread, int64_t time) {
    thread->top->node->elapsed += time;
    thread->record->totals.elapsed += time;
}

/* Brings the thread's totals up to date. */
HOT void gaps_unpack(struct thread *thread) {
    uint64_t packed = thread->gaps.packed, means = packed & PACKED_MASK, costs = gaps_cost_of(packed);
    thread->gaps.packed = packed >> PACKED_COUNT_SHIFT << PACKED_COUNT_SHIFT;
    thread->gaps.charged += means + costs;
    thread->record->totals.elapsed += means;
    thread->record->overhead += costs;
}

/* Charges the gap that begins to `top`, which is on top of the stack. `gap` is from `gaps_pack`. */
HOT void gaps_begin(struct thread *thread, struct node *top, uint64_t gap) {
    uint64_t mean = top->mean_gap;
    top->elapsed += mean;
    if (likely(!__builtin_add_overflow(thread->gaps.packed, gap + mean, &thread->gaps.packed)))
        return;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* The compiler would otherwise work out both conditions every time. */
    if (thread->gaps.tick != GAP_TIMED) {
        thread->gaps.tick = GAP_SAMPLED;
        thread->gaps.sample_cost = gaps_cost_of(gap);
        thread->gaps.began = cpu_cycles_in_order();
        cpu_finish_earlier_work();
    }
}

/* After `pace_update`. */
void gaps_take_costs(struct thread *thread);

/* For an interposer, before a call that may block: the rest of the gap is timed. Safe anywhere. */
HOT void gaps_note_blocking(void) {
    struct thread *thread = this_thread;
    if (thread->counting && thread->gaps.tick == *kernel_tick) {
        thread->gaps.began = cpu_cycles();
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        thread->gaps.tick = GAP_BLOCKS;
    }
}
