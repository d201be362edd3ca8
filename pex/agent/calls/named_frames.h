/* Named frames: frames that the agent puts among the program's own, with a name that is made as the job runs.
 *
 * A request stands above the call that serves it, and an SQL statement below its caller. Each is a procedure, so it has
 * paths and figures like any other, whatever `pgm` selects. */
#pragma once

#include "agent/calls/calls.h"

/* The procedure of this kind and name. A new one takes 1 from `room`, and is NULL if that is 0. It takes the agent's
 * lock, so keep the answer where that is easy. It holds until `procedures_unmap`. */
struct procedure *named_frame(enum procedure_kind kind, const char *name, unsigned *room);

/* Counts a call. The thread must be current. False if no frame was pushed, as outside a trigger. */
bool named_frame_enter(struct thread *thread, struct procedure *procedure, const void *mark);
/* Leaves the innermost frame that has this mark, and any that are left above it. Does nothing if there is none. */
void named_frame_leave(struct thread *thread, const void *mark);

/* The innermost frame of this kind on the thread's stack, or NULL. */
struct frame *named_frame_innermost(const struct thread *thread, enum procedure_kind kind);
