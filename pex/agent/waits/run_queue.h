/* The kernel's count of a thread's time on the run queue, which alone tells of the delay after a wake-up.
 *
 * Reading it takes a descriptor, and so a thread of its own where the job has several. There
 * it is read only as each begins to wait and as it ends. collectors/calls/causes.py shares out
 * what is left over among the thread's wake-ups. */
#pragma once

#include "agent/calls/thread.h"

/* Takes the first reading, unless that has been done. */
void run_queue_begin(struct thread *thread);
/* Takes the last one, as the thread ends or collection stops. */
void run_queue_end(struct thread *thread);
/* The part of a wait that the caller spent on the run queue, or -1 if that is left to be estimated. `switches` is as in
 * `struct breakdown`, and `seen` is what `clock_off_processor` gave as the wait was measured. */
int64_t run_queue_part(struct thread *thread, int64_t wait, uint32_t switches, int64_t seen);
