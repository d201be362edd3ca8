/* Charging a thread's time, and what the kernel counts, to the procedure on top of its stack. */
#pragma once

#include "agent/calls/time/gaps.h"

/* A thread cannot have slept between two events closer than this, so the kernel is asked only after a longer gap. */
SHARED int64_t short_gap;

/* The kernel is asked at least this often. A page fault can fit in a short gap, and goes to the procedure that is on
 * top at the next reading. */
SHARED int64_t reading_interval;
/* Between the cycle counter and a thread's CPU clock. */
SHARED int64_t clock_noise;

void clock_configure(void);

/* After a reading of the clock, which has ended a gap of this length. */
HOT bool clock_is_due(const struct thread *thread, int64_t gap) {
    return unlikely(gap > short_gap || thread->record->last > thread->due);
}

/* Charges the wait within that gap, and the growth of the kernel's counters. Returns that wait if the thread never
 * asked for it, and so was preempted. */
int64_t clock_ask_kernel(struct thread *thread, int64_t gap);

/* The calling thread's time off a processor that has not been charged yet. 0 in the child of a vfork. */
int64_t clock_off_processor(const struct thread *thread);

/* Takes the hooks' own cost out of the procedure on top of the stack. */
HOT void clock_refund(struct thread *thread, int64_t cost) {
    thread->top->node->elapsed -= cost;
    thread->record->totals.elapsed -= cost;
    thread->record->overhead += cost;
}

/* An event's first step, before the stack changes. `next` gets the gap that follows. If it is NULL, that gap is timed.
 */
HOT void clock_end_gap(struct thread *thread, const struct node *next) {
    if (gaps_are_all_timed) {
        struct thread_record *record = thread->record;
        int64_t gap = ticks() - record->last;
        record->last += gap;
        thread->top->node->elapsed += gap;
        record->totals.elapsed += gap;
        if (clock_is_due(thread, gap))
            clock_ask_kernel(thread, gap);
    } else if (unlikely(!next || next->readings_due || !gaps_in_window(thread))) {
        gaps_read_clock(thread, next);
    }
}

/* An event's last step. `gap` is from `gaps_pack`. */
HOT void clock_begin_gap(struct thread *thread, uint64_t gap) {
    if (gaps_are_all_timed)
        clock_refund(thread, gaps_cost_of(gap));
    else
        gaps_begin(thread, thread->top->node, gap);
}

/* Charges the thread's time up to now, and times the rest of the gap. */
void clock_charge(struct thread *thread);

/* Leaves out the time from `began` to now, which the agent spent on a slow path. */
void clock_exclude(struct thread *thread, uint64_t began);
/* Charges a gap in which the session may have been suspended. The thread need not be the caller. */
void clock_settle(struct thread *thread);
/* Starts counting from now. The thread need not be the caller. */
void clock_restart(struct thread *thread);
/* Restarts the clock, and counts the time since the last event as the agent's. */
void clock_skip(struct thread *thread);
/* Notes every thread's CPU time, because the process is about to exit or exec. */
void clock_note_end(void);
/* Charges figures other than elapsed time. */
void clock_add(struct thread *thread, const struct figures *figures);
