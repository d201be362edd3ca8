/* Searching a stack for a frame's return address, where rules and registers do not lead to it. */
#pragma once

#include "runtimes/native/recorder/step.h"

/* For a frame whose rules need the frame pointer, which is not known. `function` is its start in the job. */
void search_frame_pointer(struct space *space, struct snapshot *snapshot, const struct rules *rules, uint64_t function,
                          struct registers *own);

/* For a frame in a file that has no rules for it, as is usual with assembler. */
bool search_caller(struct space *space, struct snapshot *snapshot, const struct registers *own,
                   struct registers *caller);

/* For a function of Go's runtime that has left its goroutine's stack, to which the frame pointer still points. */
bool search_goroutine(struct space *space, struct snapshot *snapshot, uint64_t function, const struct registers *own,
                      struct registers *caller);
