/* Recording an event with the stack that caused it. */
#include <linux/prctl.h>

#include "agent/calls/deferral.h"
#include "agent/calls/time/clock.h"
#include "agent/core/selection.h"
#include "agent/core/text.h"
#include "agent/events/calls.h"
#include "agent/events/io/operation.h"
#include "agent/events/locks/found_waits.h"
#include "agent/events/own.h"
#include "agent/process.h"
#include "runtimes/agent.h"

static bool needs_frame, needs_name;

void events_configure(void) {
    needs_frame = has_pgm() && !(session.options & WITHOUT_HOOKS);
    needs_name = has_thread_rules();
}

static bool is_selected(const struct thread *thread) {
    if (needs_frame)
        return thread->counting && thread->top != thread->base;
    if (!needs_name || thread->counting || thread->ignored)
        return !needs_name || thread->counting;
    char name[17] = "";
    KERNEL(prctl, PR_GET_NAME, name);
    return selects_thread(name);
}

/* In a `pex.collect` block the runner's threads are among the job's. */
static bool is_runners_thread(void) {
    static PER_THREAD enum { NOT_ASKED, OF_JOB, OF_RUNNER } whose;
    if (likely(*per_thread_peek(whose)))
        return *per_thread_peek(whose) == OF_RUNNER;
    char name[17] = "";
    KERNEL(prctl, PR_GET_NAME, name);
    bool is_runners = !__builtin_memcmp(name, "pex ", 4);
    typeof(whose) *known = per_thread(whose);
    if (known)
        *known = is_runners ? OF_RUNNER : OF_JOB;
    return is_runners;
}

bool trace_admits_thread(void) {
    if (unlikely(!session_is_collecting())) {
        if (!session_is_open())
            trace_stop();
        return false;
    }
    process_notice_fork();
    if ((this_thread->busy && !this_thread->has_ended) || is_runners_thread())
        return false;
    if (unlikely(!this_thread->claimed) && area_is_mapped())
        thread_claim(); /* Another thread may have found its stack for it. */
    found_wait_end();
    return is_selected(this_thread);
}

static struct stack_cells cells_of(const struct thread *thread, const struct frame *frame) {
    const struct thread_record *record = thread->record;
    if (!frame || !record)
        return (struct stack_cells){0};
    return (struct stack_cells){frame->cell, record->anchor, frame->tallied ? frame - thread->base : 0};
}

/* A pool that wraps within one window comes back to pages that are still mapped. */
static bool is_first_use_of_page(const struct writer *writer) {
    uint64_t count = writer->pool->block_count;
    return writer->block->header.sequence <= count || count > writer->window.count;
}

void own_add(struct thread *thread, const struct event *event, const struct frame *frame, uint64_t time) {
    struct own *own = per_thread(own_state);
    if (unlikely(!own || own->is_writing)) {
        own_lose(event->kind);
        return;
    }
    own_lock(own);
    struct writer *writer = own_writer(own);
    if (writer) {
        uint64_t sequence = writer->block ? writer->block->header.sequence : 0;
        writer_add(writer, event, cells_of(thread, frame), time);
        if (writer->block && unlikely(writer->block->header.sequence != sequence) && thread->counting)
            thread->faults += is_first_use_of_page(writer); /* Not the program's. */
    }
    own_unlock(own);
}

void own_add_delayed(struct own *own) {
    struct event event = {.kind = own->delayed_kind, .object = own->delayed_object, .value = own->delayed_value};
    own->delayed_kind = 0;
    own_add(this_thread, &event, trace_cause(this_thread), ticks());
}

void trace_mark(struct thread *thread, uint64_t since) {
    uint64_t now = ticks();
    struct event mark = {.kind = (enum event_kind)META_MARK, .ticks = KNOWN(now - since)};
    const struct own *own = per_thread_peek(own_state);
    if (!own->is_writing && !own->is_calibrating && session_is_open())
        own_add(thread, &mark, trace_cause(thread), now);
}

void trace_interruption(const struct event *event) {
    if (!(trace_kinds & BIT(event->kind)) || !session_is_collecting() || !is_selected(this_thread))
        return;
    struct own *own = per_thread(own_state);
    if (own && own->is_writing && !own->delayed_kind) {
        own->delayed_object = event->object;
        own->delayed_value = event->value;
        own->delayed_kind = event->kind;
    } else {
        own_add(this_thread, event, trace_cause(this_thread), ticks());
    }
}

/* With no event, this only leaves the agent's time out of the statistics. */
static void record(const struct event *event, uint64_t time, uint64_t began) {
    struct thread *thread = this_thread;
    if (!thread->counting) {
        if (event)
            own_add(thread, event, NULL, time);
        return;
    }
    struct hold hold = thread_hold(thread);
    thread->hook_slot = &hold; /* No runtime's lock is held: whoever ends the session has to wait. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (event)
        own_add(thread, event, trace_cause(thread), time);
    if (began && thread->counting && session_is_collecting())
        clock_exclude(thread, began);
    thread_release(thread, hold);
    thread_leave_hook(thread);
}

void trace_event(const struct event *event, uint64_t began) {
    if (trace_wants(BIT(event->kind))) {
        uint64_t now = ticks();
        record(event, now, began ?: now);
    }
}

void trace_event_at(const struct event *event, uint64_t time) {
    if (trace_wants(BIT(event->kind)))
        record(event, time, time);
}

void trace_exclude(uint64_t began) {
    record(NULL, 0, began);
}

HOT bool record_quickly(const struct event *event, uint64_t time) {
    struct thread *thread = this_thread;
    struct own *own = own_if_ready();
    if (unlikely(!own || !thread->counting))
        return false;
    struct hold hold = thread_hold(thread);
    thread->hook_slot = &hold;
    own_lock(own);
    const struct frame *frame = trace_cause(thread);
    bool is_written = own->generation == trace_generation && frame && !frame->tallied &&
                      writer_add_block_quickly(&own->writer, event, frame->cell, time);
    own_unlock(own);
    thread_release(thread, hold);
    thread_leave_hook(thread);
    return is_written;
}

void trace_block(enum event_kind kind, const char *object, const void *address, uint64_t bytes, uint64_t time) {
    const struct event event = {.kind = kind, .object = object, .address = (uintptr_t)address, .bytes = bytes};
    if (unlikely(!record_quickly(&event, time)))
        record(&event, time, 0);
}

bool trace_take_back(enum event_kind kind, const void *address) {
    struct own *own = own_if_ready();
    if (!own)
        return false;
    own_lock(own);
    bool is_taken = writer_take_back(&own->writer, kind, (uintptr_t)address);
    own_unlock(own);
    return is_taken;
}

static void fill(struct pending *pending, union pending_subject subject, const char *object, uint64_t time) {
    size_t length = __builtin_strlen(object), kept = clamp(length, 0, sizeof pending->object - 1);
    for (size_t at = 0; at <= kept; at++)
        pending->object[at] = at < 3 && kept < length ? '.' : object[length - kept + at];
    pending->since = time;
    pending->subject = subject;
}

/* With no subject, it only clears what was pending. */
static void set_pending(enum event_kind kind, const union pending_subject *subject, const char *object, uint64_t time,
                        const struct pending_wait *wait) {
    struct own *own = per_thread(own_state);
    if (!own || own->is_writing)
        return;
    own_lock(own);
    struct writer *writer = own_writer(own);
    struct pending *pending = writer && (subject || writer->block) ? writer_pending(writer, kind, time) : NULL;
    if (pending)
        pending->kind = 0;
    if (pending && subject) {
        fill(pending, *subject, object, time);
        pending->cell = trace_cell(this_thread);
        if (kind != EVENT_COMMIT)
            writer->block->header.wait = wait ? *wait : (struct pending_wait){0};
        __atomic_store_n(&pending->kind, kind, __ATOMIC_RELEASE);
    }
    own_unlock(own);
}

/* A handler of a crash may write to a file, when the engine's frames are not to be trusted. So files have no lines. */
uint64_t trace_begin_wait(const struct event *event, union lock_holder holder) {
    const uint64_t with_lines = BIT(EVENT_LOCK) | BIT(EVENT_WAIT) | NETWORK_KINDS;
    if (!trace_wants(BIT(event->kind)))
        return ticks();
    struct pending_wait wait = {.holder_tid = holder.tid, .holder_cell = holder.cell};
    if (engine_locks && BIT(event->kind) & with_lines)
        engine_locks->find_lines(wait.lines);
    uint64_t now = ticks();
    set_pending(event->kind, &(union pending_subject){.address = event->address}, event->object ?: "", now, &wait);
    return now;
}

uint64_t trace_begin(const struct event *event) {
    return trace_begin_wait(event, (union lock_holder){0});
}

/* The block has the thread as its owner, and so is kept as long as that lives. */
bool trace_note_found(pid_t tid, const struct event *event, union lock_holder holder, const uint16_t *lines) {
    struct writer writer = trace_new_writer(tid);
    char path[64], name[17] = "";
    append_text(append_number(append_text(path, "/proc/self/task/"), tid, 10), "/comm");
    name[clamp((int64_t)kernel_read_file(path, name, sizeof name) - 1, 0, sizeof name - 1)] = 0;
    if (needs_name && !lines && !selects_thread(name))
        return false;
    writer.name = name;
    writer.area = area_is_mapped() ? area_number : 0;
    uint64_t now = ticks();
    struct pending *pending = writer_pending(&writer, event->kind, now);
    if (pending) {
        struct pending_wait *wait = &writer.block->header.wait;
        *wait = (struct pending_wait){.holder_tid = holder.tid, .holder_cell = holder.cell, .was_found = true};
        if (lines)
            __builtin_memcpy(wait->lines, lines, sizeof wait->lines);
        fill(pending, (union pending_subject){.address = event->address}, event->object, now);
        __atomic_store_n(&pending->kind, event->kind, __ATOMIC_RELEASE);
    }
    window_replace(&writer.window, (struct pool_window){0});
    return true;
}

void trace_note_hold(const void *address, uint64_t since) {
    struct own *own = per_thread(own_state);
    if (!own || own->is_writing || (since && !trace_wants(BIT(EVENT_HOLD))))
        return;
    own_lock(own);
    struct writer *writer = own_writer(own);
    if (writer)
        writer_note_hold(writer, (struct pending_hold){(uintptr_t)address, since, trace_cell(this_thread)});
    own_unlock(own);
}

void trace_note_signal(struct fatal_signal signal) {
    set_pending(EVENT_SIGNAL, &(union pending_subject){.signal = signal}, "", ticks(), NULL);
}

/* A stack that overflows often does so inside the writer, which will never go on. Its block is whole, and stays. */
void trace_note_fatal(struct fatal_signal signal) {
    struct own *own = per_thread(own_state);
    if (own && own->writer.block && own->generation == trace_generation)
        own->is_writing = false;
    trace_note_signal(signal);
}

void trace_note_threads(void) {
    struct own *own = per_thread(own_state);
    if (!own || own->is_writing || !session_is_open())
        return;
    own_lock(own);
    struct writer *writer = own_writer(own);
    if (writer)
        writer_note_threads(writer, ticks());
    own_unlock(own);
}

void trace_cancel(enum event_kind kind) {
    if (trace_kinds & BIT(kind) && session_is_open())
        set_pending(kind, NULL, NULL, 0, NULL);
}

void trace_end(struct event *event, uint64_t since) {
    uint64_t now = ticks();
    trace_cancel(event->kind);
    event->ticks = KNOWN(now - since);
    if (trace_wants(BIT(event->kind)))
        record(event, now, now);
}
