/* The events of calls. They take their time from the statistics, whose hooks have just read the clock. */
#pragma once

#include "agent/events/own.h"

void trace_call_slowly(struct thread *thread, enum event_kind kind, const char *object);

/* An event of one word. False if it has to go through `trace_call_slowly`. */
HOT bool trace_call_quickly(enum event_kind kind, uint32_t path, bool is_unpaired, uint64_t time) {
    struct own *own = own_if_ready();
    if (unlikely(!own))
        return false;
    own_lock(own);
    bool is_done = writer_add_quickly(&own->writer, kind, path, is_unpaired, time);
    own_unlock(own);
    return is_done;
}

/* For the frame on top of the stack. */
HOT void trace_call(struct thread *thread, enum event_kind kind, const char *object) {
    const struct frame *top = thread->top;
    if (unlikely(trace_kinds & BIT(kind)) &&
        unlikely(object || top->tallied || !trace_call_quickly(kind, top->cell, top->adopted, thread->record->last)))
        trace_call_slowly(thread, kind, object);
}

/* A yield or a resume of the frame on top. `pause` is the same for a yield and for the resume that follows it. */
void trace_pause(struct thread *thread, enum event_kind kind, uint64_t pause);

/* Between these two, the thread's calls are written where nobody reads them, so that their cost can be calibrated. */
void trace_begin_calibration(void);
void trace_end_calibration(void);

/* Gives a stack to the faults and switches that the runner hears of from the kernel: the calling thread has had some
 * since then, under its present stack. */
void trace_mark(struct thread *thread, uint64_t since);
