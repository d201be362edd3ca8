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

/* The rules of a frame that begins with the caller's frame pointer and the return address. */
extern const struct rules BY_FRAME_POINTER;
/* Fills in the rules of a Go function, at an instruction where its frame has this size. */
void rules_of_go_frame(struct rules *rules, int64_t frame_size);
/* Whether the instruction before this address in the job is a call. */
bool follows_call(struct space *space, uint64_t address);
