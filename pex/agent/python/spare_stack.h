/* More C stack for a thread that has used half of its own. The other half is left for the program's C code. */
#pragma once

#include "python/api.h"

/* The half of the present stack that is to be left alone. Until it is known, it is all of memory. */
SHARED THREAD_LOCAL struct stack_zone { uintptr_t start, size; } stack_reserve;

HOT bool spare_stack_may_be_needed(void) {
    uintptr_t position;
    __asm__("mov %%rsp, %0" : "=r"(position));
    return position - stack_reserve.start < stack_reserve.size;
}

/* These need the GIL. */
bool spare_stack_is_needed(void);
struct spare_stack *spare_stack_take(void);
/* Evaluates a frame on the stack, and gives the stack back. */
PyObject *spare_stack_run(struct spare_stack *stack, frame_evaluator *evaluate, void *state, void *frame, int throwing);
