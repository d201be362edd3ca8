/* Timing single calls, from their start to their last return.
 *
 * The quick routes read no clock, so a frame gets its start when the clock is next read: exactly, if its gap was timed,
 * and otherwise as the latest moment at which it can have begun. A frame that grows old is watched, which makes it
 * leave by the slow route. A long call also arms its node, whose next calls are then timed from their start. A call
 * that none of this meets is known to be short. */
#pragma once

#include "agent/calls/thread.h"

/* A node's `readings_due` when its next call is to be timed, and none of its gaps. */
enum { ARMED = WAS_ESTIMATED };

void latency_configure(void);
/* At a reading of the clock, before the gap or window that it ends is settled. */
void latency_note_reading(struct thread *thread, uint64_t now);

/* Grows by all the time that is left out of the thread's figures. Unlike its overhead, it does not jump at a sample. */
int64_t latency_time_removed(const struct thread *thread);

/* The call on top of the stack begins now. */
void latency_begin(struct thread *thread);
/* The frame on top stands for no call of its own. */
void latency_ignore(struct thread *thread);
/* Before a frame leaves the stack with its call unfinished. `latency_resume` takes the result, once it is back. */
struct call_timing latency_suspend(struct thread *thread, struct frame *frame);
void latency_resume(struct thread *thread, struct frame *frame, struct call_timing timing);
/* Before the thread's context changes at the end of the top frame's step, which belongs to the old one. */
void latency_leave_request(struct thread *thread, bool has_returned);
/* The call on top, which is `stamped`, has returned. */
void latency_end(struct thread *thread);
