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

#include "agent/calls/kernel_tick.h"
#include "agent/calls/thread.h"
#include "arch/cpu.h"

/* The values of `gaps.tick` that no tick has. */
enum { GAP_BLOCKS = INT32_MAX - 2, GAP_SAMPLED, GAP_TIMED };

/* The `sample_cost` of a sample that the native gate has begun, as its last act. */
enum { FROM_GATE = -1 };

void gaps_configure(void);
/* For a thread that begins to count. Its first gaps are all timed, so that a short run has no estimates. */
void gaps_start(struct thread *thread);
/* Has all of the thread's next gaps timed, for a while. */
void gaps_time_all(struct thread *thread);
/* Reads the clock, and settles the gap or window that ends here. `next` gets the gap that begins. If it is NULL, that
 * gap is timed. */
void gaps_read_clock(struct thread *thread, const struct node *next);

HOT bool gaps_may_skip_clock(const struct thread *thread, const struct node *next) {
    return likely(thread->gaps.tick == *kernel_tick) && likely(!next->readings_due);
}

/* An event's first step, before the stack changes. */
HOT void gaps_end(struct thread *thread, const struct node *next) {
    if (unlikely(!gaps_may_skip_clock(thread, next)))
        gaps_read_clock(thread, next);
}

/* An event's last step, when `top` is on top of the stack. `cost` is what the hooks add to the gap. */
HOT void gaps_begin(struct thread *thread, struct node *top, int64_t cost) {
    struct thread_record *record = thread->record;
    int64_t mean = top->mean_gap;
    top->elapsed += mean;
    record->totals.elapsed += mean;
    record->overhead += cost;
    thread->gaps.charged += mean + cost;
    if (unlikely(--thread->gaps.until_sample == 0) && thread->gaps.tick != GAP_TIMED) {
        thread->gaps.tick = GAP_SAMPLED;
        thread->gaps.sample_cost = cost;
        thread->gaps.began = cpu_cycles_in_order();
        cpu_finish_earlier_work();
    }
}

/* For an interposer, before a call that may block: the rest of the gap is timed. Safe anywhere. */
HOT void gaps_note_blocking(void) {
    struct thread *thread = this_thread;
    if (thread->counting && thread->gaps.tick == *kernel_tick) {
        thread->gaps.began = cpu_cycles();
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        thread->gaps.tick = GAP_BLOCKS;
    }
}
