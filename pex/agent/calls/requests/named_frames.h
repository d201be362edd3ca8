/* Named frames: frames that the agent puts among the program's own, with a name that is made as the job runs.
 *
 * Each is a procedure, so it has paths and figures like any other, whatever `pgm` selects. */
#pragma once

#include "agent/calls/calls.h"

/* The procedure of this kind and name. A new one takes 1 from `room`, and is NULL if that is 0. It takes the agent's
 * lock, so keep the answer where that is easy. It holds until `procedures_unmap`. */
struct procedure *named_frame(enum procedure_kind kind, const char *name, unsigned *room);

/* The innermost frame of this kind on the thread's stack, or NULL. */
struct frame *named_frame_innermost(const struct thread *thread, enum procedure_kind kind);

/* Puts another procedure in a frame's place, or with NULL takes the frame out. The frames above it carry on. False if
 * they cannot be moved. */
bool named_frame_replace(struct thread *thread, struct frame *frame, struct procedure *other);
