/* The calling thread's writer. */
#pragma once

#include "agent/calls/thread.h"
#include "agent/core/per_thread.h"
#include "agent/events/trace.h"

struct own {
    struct writer writer;
    uint32_t generation; /* The writer is out of date unless this is `trace_generation`. */
    uint32_t visit;
    bool is_writing;
    bool is_calibrating;
    /* An event that a signal handler had while the thread was writing another. */
    uint8_t delayed_kind;
    const char *delayed_object;
    uint64_t delayed_value;
};

SHARED PER_THREAD struct own own_state;
SHARED uint32_t trace_generation;

/* The thread's state if its writer is up to date and not in use, or else NULL. */
HOT struct own *own_if_ready(void) {
    /* The initial value is of no generation, so it is never the one that is returned. */
    struct own *own = (struct own *)per_thread_peek(own_state);
    return likely(!own->is_writing && own->generation == trace_generation) ? own : NULL;
}

/* The two brackets keep a signal handler from writing in the middle of an event. */
HOT void own_lock(struct own *own) {
    own->is_writing = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void own_add_delayed(struct own *own);

HOT void own_unlock(struct own *own) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    own->is_writing = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(own->delayed_kind))
        own_add_delayed(own);
}

/* The frame that an event belongs to, or NULL. A library's function that does the work, such as `fwrite`, is not it. */
HOT const struct frame *trace_cause(const struct thread *thread) {
    const struct frame *top = thread->top;
    if (!thread->counting || per_thread_peek(own_state)->is_calibrating)
        return NULL;
    return top - (top->origin == FROM_IMPORT && top != thread->base);
}

/* The path of that frame, or the deepest one that the thread has room for. */
HOT uint32_t trace_cell(const struct thread *thread) {
    const struct frame *frame = trace_cause(thread);
    return !frame || !thread->record ? 0 : frame->tallied ? thread->record->anchor : frame->cell;
}

/* A new writer for a thread of this job. */
struct writer trace_new_writer(pid_t tid);
/* The thread's writer, up to date, or NULL if the trace is over. Call this between `own_lock` and `own_unlock`. */
struct writer *own_writer(struct own *own);
/* Counts an event that the thread cannot write: it is writing another, or has no memory for its state. */
void own_lose(enum event_kind kind);
/* Writes an event, between `own_lock` and `own_unlock` of its own. */
void own_add(struct thread *thread, const struct event *event, const struct frame *frame, uint64_t time);

/* Reads the session's selections. */
void events_configure(void);
