/* More C stack for a thread that has used half of its own. The other half is left for the program's C code. */
#pragma once

#include "agent/core/per_thread.h"
#include "arch/cpu.h"
#include "runtimes/python/agent/api.h"

/* The half of the present stack that is to be left alone. Until it is known, it is all of memory. */
SHARED PER_THREAD struct stack_zone { uintptr_t start, size; } stack_reserve;

HOT bool spare_stack_may_be_needed(void) {
    uintptr_t position = cpu_stack_pointer();
    const struct stack_zone *reserve = per_thread_peek(stack_reserve);
    return position - reserve->start < reserve->size;
}

/* The functions below need the GIL. */
bool spare_stack_is_needed(void);
struct spare_stack *spare_stack_take(void);
/* Evaluates a frame on the stack, and gives the stack back. */
PyObject *spare_stack_run(struct spare_stack *stack, frame_evaluator *evaluate, void *state, void *frame, int throwing);
/* Gives back the stack that is kept for next time. No other thread may be inside the agent. */
void spare_stack_unmap(void);
