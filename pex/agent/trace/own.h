/* The calling thread's writer. */
#pragma once

#include "stats/thread.h"
#include "trace/trace.h"

struct own {
    struct writer writer;
    uint32_t generation; /* The writer is out of date unless this is `trace_generation`. */
    uint32_t visit;
    bool is_writing;
    bool is_rehearsing;
    /* An event that a signal handler had while the thread was writing another. */
    uint8_t delayed_kind;
    const char *delayed_object;
    uint64_t delayed_value;
};

SHARED THREAD_LOCAL struct own own;
SHARED uint32_t trace_generation;

/* The two brackets keep a signal handler from writing in the middle of an event. */
HOT void own_lock(void) {
    own.is_writing = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void own_add_delayed(void);

HOT void own_unlock(void) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    own.is_writing = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(own.delayed_kind))
        own_add_delayed();
}

/* Up to date, or NULL if the trace is over. Between the brackets. */
struct writer *own_writer(void);
/* Brackets included. */
void own_add(struct thread *thread, const struct event *event, const struct frame *frame, uint64_t time);
