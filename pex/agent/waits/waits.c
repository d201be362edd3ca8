/* Dividing a thread's wait among its causes. */
#include "agent/waits/waits.h"

#include <stdlib.h>

#include "agent/calls/breakdown.h"
#include "agent/calls/deferral.h"
#include "agent/calls/stats.h"
#include "agent/calls/time/clock.h"
#include "agent/core/text.h"
#include "agent/events/locks/found_waits.h"
#include "agent/waits/descriptors.h"
#include "agent/waits/run_queue.h"

/* A preemption is taken to last as long as this many delays after a wake-up. */
enum { PREEMPTION_WEIGHT = 3 };
enum { UNKNOWN_SLEEPS = -1 };

bool socket_names_are_forbidden;

void waits_enrol(struct thread *thread, const struct thread_record *owner) {
    struct wait_record *record = thread->is_unrecorded ? NULL : thread_take(WAIT_RECORDS, FOR_TOTALS);
    if (record)
        *record = (struct wait_record){.thread = cell_of(owner), .open_cause = CAUSES};
    thread->waits.record = record;
}

static struct sleep_counts counts_of(const struct rusage *usage) {
    return (struct sleep_counts){usage->ru_nvcsw, usage->ru_nivcsw, usage->ru_majflt,
                                 usage->ru_inblock + usage->ru_oublock};
}

static enum cause cause_of_call(const struct waits *waits, uint64_t now) {
    if (waits->timeout_ns && (int64_t)(now - waits->began) >= ticks_of_ns(waits->timeout_ns - waits->timeout_ns / 256))
        return CAUSE_SLEEP;
    /* The descriptor may have been replaced by a system call that has no marker. */
    return waits->descriptor == NO_DESCRIPTOR ? waits->cause : descriptor_cause(waits->descriptor, true);
}

/* Time that `is_unread` will be in the kernel's count at the next reading. */
static void add_queued(struct wait_record *record, int64_t time, bool is_unread) {
    record->causes[CAUSE_RUNQUEUE] += time;
    record->queue_explained += is_unread ? time : 0;
}

/* Ends the stretch, in which the thread was off the processor for `off`. `clock_off_processor` gave `seen` then. */
static void end_stretch(struct thread *thread, struct wait_record *record, int64_t off, int64_t seen,
                        const struct rusage *usage) {
    struct waits *waits = &thread->waits;
    struct sleep_counts before = waits->counts, after = waits->counts = counts_of(usage);
    if (before.sleeps == UNKNOWN_SLEEPS) {
        before = after;
        before.sleeps -= waits->began != 0;
    }
    long sleeps = after.sleeps - before.sleeps, preemptions = after.preemptions - before.preemptions;
    waits->off += off;
    if (sleeps <= 0) { /* With no task switch at all, a hypervisor had the processor. */
        add_queued(record, off, true);
        return;
    }
    uint64_t now = ticks();
    enum cause cause = after.major_faults - before.major_faults >= sleeps ? CAUSE_DISK
                       : waits->began                                     ? cause_of_call(waits, now)
                       : after.blocks != before.blocks                    ? CAUSE_DISK
                                                                          : CAUSE_OTHER;
    waits->had_unknown_cause |= cause == CAUSE_OTHER && off > reading_interval;
    int64_t in_call = waits->began ? clamp(now - waits->began, 0, off) : off;
    add_queued(record, off - in_call, true);
    uint32_t switches = sleeps + PREEMPTION_WEIGHT * preemptions;
    int64_t queued = run_queue_part(thread, in_call, switches, seen);
    record->switches[cause] += queued < 0 ? switches : 0;
    queued = clamp(queued, 0, in_call);
    add_queued(record, queued, false);
    record->causes[cause] += in_call - queued;
    run_queue_begin(thread);
}

/* The kernel does not tell another thread's switches. It is taken to have had one for each millisecond of CPU time. */
static void end_stretch_of_other(struct thread *thread, struct wait_record *record, int64_t off) {
    enum cause cause = record->open_cause < CAUSES ? record->open_cause : CAUSE_OTHER;
    int64_t running = ticks() - (thread->waits.began ?: thread->record->last) - off;
    record->causes[cause] += off;
    record->switches[cause] += 1 + clamp(running / ticks_of_ns(1000000), 0, INT32_MAX);
}

static __attribute__((noinline)) void ask_kernel(struct thread *thread, struct wait_record *record) {
    int64_t off = clock_off_processor(thread) - thread->waits.off;
    struct rusage usage;
    if (off > clock_noise && KERNEL(getrusage, RUSAGE_THREAD, &usage) == 0) {
        end_stretch(thread, record, off, thread->waits.off + off, &usage);
        thread->due = 0;
    }
}

static void begin_stretch(struct thread *thread, struct wait_record *record, const struct blocking_call *call) {
    struct waits *waits = &thread->waits;
    waits->cause = call->cause;
    waits->descriptor = call->descriptor;
    waits->timeout_ns = call->timeout_ns;
    record->open_cause = call->timeout_ns ? CAUSE_SLEEP : call->cause;
    if (gaps_are_all_timed)
        thread->due = 0; /* No other way through an event ends the call. */
}

/* The sleep may have a frame of its own. */
static bool polls_for_child(const struct thread *thread) {
    const struct frame *top = thread->top;
    top -= top != thread->base && top->procedure->kind == BUILTIN_PROCEDURE;
    return top != thread->base && top->procedure->polls_for_child;
}

static void note_call(struct thread *thread, struct wait_record *record, enum wait_rule rule, const long *arguments) {
    struct waits *waits = &thread->waits;
    struct blocking_call call;
    uint64_t now = ticks();
    if (!arguments_examine(rule, arguments, &call))
        return;
    if (call.cause == CAUSE_SLEEP && polls_for_child(thread))
        call.cause = CAUSE_CHILD;
    int64_t length = now - (waits->began ?: thread->record->last);
    bool goes_on = waits->began && waits->cause == call.cause && !waits->timeout_ns && !call.timeout_ns;
    bool asks = length > (waits->began && !goes_on ? short_gap : reading_interval);
    if (asks)
        ask_kernel(thread, record);
    if (asks || !goes_on)
        waits->began = now;
    begin_stretch(thread, record, &call);
    /* A read or a write seldom waits, and a short job is spared the reading. */
    bool reads_queue = !waits->has_read_queue && rule != BY_DESCRIPTOR && call.cause != CAUSE_DISK;
    if (reads_queue)
        run_queue_begin(thread);
    /* The reading at an exit or an exec counts only while no event is later. */
    if ((asks || reads_queue || rule >= BY_POLL) && thread->record->end_ticks < thread->record->last)
        clock_exclude(thread, now);
}

void waits_note_call(enum wait_rule rule, const long *arguments) {
    struct thread *thread = this_thread;
    gaps_note_blocking();
    if (!session_is_open())
        return;
    rule = wait_rule_of(rule, &arguments);
    if (!thread->busy && !thread->hook_slot)
        found_wait_end();
    if (thread->counting && !thread->busy && !thread->hook_slot && rule < BY_CLOSE_RANGE) {
        struct hold hold = thread_hold(thread);
        /* No runtime's lock is held here: whoever ends the session has to wait for it. */
        __atomic_store_n(&thread->hook_slot, &hold, __ATOMIC_SEQ_CST);
        if (!stats_have_ended && thread->counting && thread->waits.record && fork_guard.mask && session_is_collecting())
            note_call(thread, thread->waits.record, rule, arguments);
        thread_release(thread, hold);
        thread_leave_hook(thread);
    }
    arguments_note_changes(rule, arguments);
}

void waits_note_blocked(struct thread *thread, const long *system_call) {
    struct wait_record *record = thread->waits.record;
    struct blocking_call call;
    enum wait_rule rule = wait_rule_of(BY_SYSTEM_CALL, &system_call);
    if (!record || thread->waits.began)
        return;
    run_queue_begin(thread);
    if (!arguments_examine(rule, system_call, &call))
        return;
    call.timeout_ns = call.timeout_ns > 0; /* Nobody knows how much of it is left. */
    thread->waits.began = thread->record->last;
    begin_stretch(thread, record, &call);
}

void waits_find_blocked(struct thread *thread) {
    char text[256];
    long system_call[7];
    append_text(append_number(append_text(text, "/proc/self/task/"), thread->tid, 10), "/syscall");
    if (!kernel_read_file(text, text, sizeof text) || *text < '0' || *text > '9')
        return;
    char *rest = text;
    for (size_t i = 0; i < COUNT_OF(system_call); i++)
        system_call[i] = strtoul(rest, &rest, 0);
    waits_note_blocked(thread, system_call);
}

static void clear_gap(struct thread *thread, struct wait_record *record) {
    thread->waits.off = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        record->causes[cause] = record->switches[cause] = 0;
}

void waits_charge(struct thread *thread, int64_t wait, int64_t off, const struct rusage *usage) {
    struct wait_record *record = thread->waits.record;
    if (!record)
        return;
    off -= thread->waits.off;
    if (wait && off > 0)
        usage ? end_stretch(thread, record, off, 0, usage) : end_stretch_of_other(thread, record, off);
    int64_t sum = 0;
    for (int cause = 0; wait && cause < CAUSES; cause++)
        sum += record->causes[cause];
    for (int cause = 0; sum && cause < CAUSES; cause++)
        if (record->causes[cause] | record->switches[cause])
            breakdown_add_wait(thread, cause, (__int128)record->causes[cause] * wait / sum, record->switches[cause]);
    if (usage)
        thread->waits.counts = counts_of(usage);
    if (wait || thread->waits.off)
        clear_gap(thread, record);
}

void waits_charge_preemption(struct thread *thread, int64_t wait) {
    if (thread->waits.record) {
        thread->waits.record->queue_explained += wait;
        breakdown_add_wait(thread, CAUSE_RUNQUEUE, wait, 0);
    }
}

void waits_restart(struct thread *thread, const struct rusage *usage) {
    struct wait_record *record = thread->waits.record;
    /* Another thread's counts are not known. It is taken to sleep in its first stretch if it is in a call. */
    thread->waits.counts = usage ? counts_of(usage) : (struct sleep_counts){.sleeps = UNKNOWN_SLEEPS};
    if (thread == this_thread || !thread->counting)
        thread->waits.began = 0;
    if (record) {
        clear_gap(thread, record);
        record->open_cause = thread->waits.began ? record->open_cause : CAUSES;
    }
}
