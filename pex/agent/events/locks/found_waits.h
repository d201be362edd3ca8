/* The waits that threads were already in when the agent came.
 *
 * No tracer sees such a wait return. So it is recorded, from the attach on, when its thread next meets the agent, less
 * the CPU time that the thread has used by then. */
#pragma once

#include "agent/events/trace.h"

/* Keeps the wait of another thread. `held_at` is as in `struct lock_wait`. */
void found_wait_add(pid_t tid, const struct event *event, const void *held_at);
/* In a forked child, and as the trace ends. Unmapping comes after that. */
void found_waits_forget(void);
void found_waits_unmap(void);

SHARED uint32_t found_waits_left;
void found_wait_record(void);

/* The calling thread is running, and has not called or returned since it last met the agent. */
HOT void found_wait_end(void) {
    if (unlikely(found_waits_left))
        found_wait_record();
}
