/* The events of calls. They take their time from the statistics, whose hooks have just read the clock. */
#pragma once

#include "agent/events/own.h"

void trace_call_slowly(struct thread *thread, enum event_kind kind, const char *object);

/* For the frame on top of the stack. */
HOT void trace_call(struct thread *thread, enum event_kind kind, const char *object) {
    if (likely(!(trace_kinds & BIT(kind))))
        return;
    const struct frame *top = thread->top;
    struct own *own = own_if_ready();
    if (likely(!object && !top->tallied && own)) {
        own_lock(own);
        bool is_done = writer_add_quickly(&own->writer, kind, top->cell, top->adopted, thread->record->last);
        own_unlock(own);
        if (likely(is_done))
            return;
    }
    trace_call_slowly(thread, kind, object);
}

/* Between these two, the thread's calls are written where nobody reads them, so that their cost can be calibrated. */
void trace_begin_calibration(void);
void trace_end_calibration(void);

/* Gives a stack to the faults and switches that the runner hears of from the kernel: the calling thread has had some
 * since then, under its present stack. */
void trace_mark(struct thread *thread, uint64_t since);
