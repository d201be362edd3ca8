/* Charging a thread's time, and what the kernel counts, to the procedure on top of its stack.
 *
 * A gap of under 5 µs is CPU time. After a longer one, and at least every 250 µs, the kernel is asked for the thread's
 * task switches, faults and disk blocks, and if it was switched out, for its CPU clock. The rest is wait. */
#include "agent/calls/time/clock.h"

#include <sys/resource.h>

#include "agent/calls/breakdown.h"
#include "agent/calls/nodes.h"
#include "agent/calls/requests/request_log.h"
#include "agent/calls/time/overhead.h"
#include "agent/core/lock.h"
#include "agent/events/calls.h"
#include "agent/events/locks/found_waits.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/resident.h"
#include "agent/waits/run_queue.h"
#include "agent/waits/waits.h"

int64_t short_gap, reading_interval, clock_noise;
/* A hypervisor takes the processor away with no task switch. The CPU clock is read after this long whatever happened.
 */
static int64_t cpu_clock_interval;

enum { PACE_INTERVALS = 2 };

void clock_configure(void) {
    gaps_configure();
    short_gap = ticks_of_ns(trace_kinds & BIT(EVENT_FAULT) ? 400 : 5000); /* No traced fault fits in the first. */
    clock_noise = ticks_of_ns(1250);
    reading_interval = ticks_of_ns(250000);
    cpu_clock_interval = ticks_of_ns(1000000);
}

void clock_add(struct thread *thread, const struct figures *figures) {
    figures_add(nodes_detail(thread), figures, 1);
    figures_add(&thread->record->totals, figures, 1);
    thread->record->changes++;
    if (figures->wait)
        request_log_charge(thread, thread->top, ITEM_WAIT, figures->wait, 0);
}

/* The ticks that the thread has spent off a processor since its CPU clock was last marked. */
static int64_t off_processor(const struct thread_record *record, uint64_t now, int64_t cpu_ns) {
    return (int64_t)(now - record->mark_ticks) - ticks_of_ns(cpu_ns - record->mark_cpu_ns);
}

int64_t clock_off_processor(const struct thread *thread) {
    int64_t cpu_ns = kernel_thread_cpu_ns(thread->tid);
    return cpu_ns < 0 ? 0 : off_processor(thread->record, ticks(), cpu_ns);
}

static int64_t mark_cpu_clock(struct thread *thread) {
    int64_t cpu_ns = kernel_thread_cpu_ns(thread->tid);
    uint64_t now = ticks();
    if (cpu_ns < 0)
        return 0;
    int64_t waited = off_processor(thread->record, now, cpu_ns);
    thread->record->mark_ticks = now;
    thread->record->mark_cpu_ns = cpu_ns;
    return waited;
}

/* Adds the growth of the calling thread's counters to `figures`. Returns whether it may have left the processor. */
static bool read_counters(struct thread *thread, struct figures *figures, struct rusage *usage) {
    uint64_t since = thread->read_at;
    if (unlikely(trace_kinds))
        thread->read_at = ticks();
    KERNEL(getrusage, RUSAGE_THREAD, usage);
    long switches = usage->ru_nvcsw + usage->ru_nivcsw, faults = usage->ru_minflt + usage->ru_majflt;
    long blocks = usage->ru_inblock + usage->ru_oublock;
    bool switched = switches != thread->switches || !thread->counters_known;
    if (thread->counters_known) {
        figures->faults = clamp(faults - thread->faults, 0, INT64_MAX);
        figures->disk_bytes = (blocks - thread->blocks) * 512;
    }
    uint64_t kinds = (switched ? BIT(EVENT_SWITCH) : 0) | (faults != thread->faults ? BIT(EVENT_FAULT) : 0);
    thread->switches = switches;
    thread->sleeps = usage->ru_nvcsw;
    thread->faults = faults;
    thread->blocks = blocks;
    thread->counters_known = true;
    if (unlikely(trace_kinds & kinds) && since)
        trace_mark(thread, since);
    return switched;
}

/* `waited` is in the elapsed time, and not yet in the wait. */
static void keep_pace(struct thread *thread, int64_t waited) {
    if (thread->record->last >= thread->pace_due) {
        pace_update(&thread->pace);
        gaps_take_costs(thread);
        const struct thread_record *record = thread->record;
        pace_report(&thread->pace, record->totals.elapsed - record->totals.wait - waited + record->overhead);
        thread->pace_due = thread->record->last + PACE_INTERVALS * reading_interval;
    }
}

/* Moves the end of the gap that has just been charged. */
static void move_gap_end(struct thread *thread, int64_t by) {
    gaps_charge(thread, by);
    thread->record->last += by;
}

static void add_wait(struct thread *thread, int64_t wait) {
    if (wait) {
        nodes_detail(thread)->wait += wait;
        thread->record->totals.wait += wait;
    }
}

int64_t clock_ask_kernel(struct thread *thread, int64_t gap) {
    /* A vfork child runs on the thread's state, but has counters of its own. The thread waits for it. */
    if (unlikely(thread->has_vforked) && KERNEL(gettid) != thread->tid) {
        clock_add(thread, &(struct figures){.wait = gap});
        breakdown_add(thread, CAUSE_CHILD, gap);
        return 0;
    }
    struct hold hold = thread_hold(thread);
    struct thread_record *record = thread->record;
    struct figures figures = {0};
    struct rusage usage = {0};
    int64_t waited = 0, lost = 0;
    long sleeps = thread->sleeps;
    found_wait_end();
    /* The job may end while the thread is in a system call here. A long gap would then be all CPU time, so it stays
     * open until its wait is known, and that is charged in advance of all else. */
    bool is_clock_due = (int64_t)(record->last - record->mark_ticks) > cpu_clock_interval;
    int64_t reopened = gap > cpu_clock_interval && !trace_kinds ? gap : 0;
    move_gap_end(thread, -reopened);
    if (read_counters(thread, &figures, &usage) || is_clock_due)
        waited = mark_cpu_clock(thread);
    move_gap_end(thread, reopened);
    int64_t advance = waited > clock_noise ? clamp(waited, 0, reopened) : 0;
    add_wait(thread, advance);
    keep_pace(thread, clamp(waited, 0, gap) - advance);
    if (unlikely(ledger_is_on))
        resident_end_gap(gap);
    int64_t spent = ticks() - record->last, off = waited;
    if (spent > reading_interval) {
        /* The thread lost the processor in here, as it would have in the program's next lines. That is waiting too. */
        waited += mark_cpu_clock(thread);
        spent = ticks() - record->last;
        lost = clamp(waited, 0, spent);
        gaps_charge(thread, lost);
        gap += lost;
    }
    overhead_add_timed(thread, spent - lost);
    record->last += spent;
    if (waited > clock_noise)
        figures.wait = clamp(waited, 0, gap);
    add_wait(thread, -advance);
    if (figures.wait | figures.faults | figures.disk_bytes)
        clock_add(thread, &figures);
    int64_t lost_here = clamp(waited - off, 0, figures.wait);
    waits_charge_preemption(thread, lost_here);
    waits_charge(thread, figures.wait - lost_here, off, &usage);
    waits_end_call(thread);
    clock_exclude(thread, record->last);
    thread->due = record->last + reading_interval;
    thread_release(thread, hold);
    return thread->sleeps == sleeps ? clamp(figures.wait - lost, 0, gap) : 0;
}

void clock_charge(struct thread *thread) {
    clock_end_gap(thread, NULL);
}

void clock_exclude(struct thread *thread, uint64_t began) {
    struct thread_record *record = thread->record;
    if (began < record->last)
        began = record->last;
    uint64_t now = ticks();
    int64_t spent = now - began;
    /* Time off the processor stays in the gap, where the next reading will find it and call it waiting. */
    if (spent > reading_interval)
        spent -= clamp(off_processor(record, now, kernel_thread_cpu_ns(thread->tid)), 0, spent);
    record->last += spent;
    overhead_add_timed(thread, spent);
}

/* The kernel tells how much of the whole gap was waiting. The part while collection was on gets the same proportion.
 * collectors/calls/open_frames.py does likewise for the gap that is still open. */
void clock_settle(struct thread *thread) {
    struct thread_record *record = thread->record;
    int64_t waited = mark_cpu_clock(thread);
    gaps_unpack(thread);
    uint64_t now = ticks(), end = session_is_collecting() ? now : control.paused_at;
    int64_t gap = clamp(now - record->last, 1, INT64_MAX);
    int64_t counted = clamp(end - record->last - (control.skipped - record->skipped), 0, gap);
    struct figures figures = {.wait = (__int128)clamp(waited, 0, gap) * counted / gap};
    struct rusage usage = {0};
    if (thread == this_thread)
        read_counters(thread, counted == gap ? &figures : &(struct figures){0}, &usage);
    waits_charge(thread, figures.wait, waited, thread == this_thread ? &usage : NULL);
    thread->top->node->elapsed += counted - thread->gaps.charged;
    record->totals.elapsed += counted - thread->gaps.charged;
    clock_add(thread, &figures);
    clock_restart(thread);
}

void clock_restart(struct thread *thread) {
    thread->counters_known = false;
    thread->read_at = thread == this_thread ? 0 : ticks();
    struct rusage usage = {0};
    if (thread == this_thread)
        read_counters(thread, &(struct figures){0}, &usage);
    waits_restart(thread, thread == this_thread ? &usage : NULL);
    mark_cpu_clock(thread);
    thread->record->skipped = control.skipped;
    thread->record->last = ticks();
    thread->due = 0;
    gaps_unpack(thread);
    thread->gaps.charged = 0;
    thread->gaps.tick = GAP_TIMED;
}

void clock_skip(struct thread *thread) {
    struct thread_record *record = thread->record;
    int64_t cpu_ns = kernel_thread_cpu_ns(thread->tid);
    uint64_t now = ticks();
    int64_t spent = clamp(now - record->last, 0, INT64_MAX);
    gaps_unpack(thread);
    /* Overhead is CPU time, and most of this was spent waiting for the runner. */
    overhead_add_timed(thread, spent - clamp(off_processor(record, now, cpu_ns), 0, spent) - thread->gaps.charged);
    clock_restart(thread);
}

static void end_run_queues(void *unused) {
    (void)unused;
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (thread->record && kernel_thread_cpu_ns(thread->tid) >= 0)
            run_queue_end(thread);
}

void clock_note_end(void) {
    struct thread *caller = this_thread;
    thread_lose_interrupting_calls(caller);
    if (caller->busy || !area_is_mapped())
        return;
    struct hold hold = thread_hold(caller);
    if (hold.epoch == control.epoch)
        clock_charge(caller);
    agent_lock();
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        int64_t cpu_ns = kernel_thread_cpu_ns(thread->tid);
        if (thread->record && cpu_ns >= 0) {
            thread->record->end_cpu_ns = cpu_ns;
            thread->record->end_ticks = ticks();
        }
    }
    try_with_descriptors(end_run_queues, NULL);
    agent_unlock();
    thread_release(caller, hold);
}
