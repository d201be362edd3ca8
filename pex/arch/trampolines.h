/* Ways to call a function that C has none for. Those with `first` pass three arguments on, and return the result. */
#pragma once

#include "agent/core/agent.h"

/* Runs the function on another stack, from `top` down. Unwinders follow it back to the caller's stack. */
SHARED void *call_on_stack(void *first, void *second, int third, const void *function, void *top);
/* Starts a thread with `clone` that calls `work(argument)` from `top` down, with the caller's thread pointer, and ends.
 * The kernel keeps its id in `tid` for as long as it uses the stack. Returns as the system call does. */
SHARED long call_in_thread(long flags, void *top, int *tid, void (*work)(void *), void *argument);
/* Gives the function the return address `ret`, where a return instruction leads back to the caller. */
SHARED void *call_from(uintptr_t first, uintptr_t second, uintptr_t third, const void *ret, const void *function);
/* Calls the function from a frame whose personality routine is `new_personality`, which hears of any exception. */
SHARED void *call_new(size_t first, uintptr_t second, uintptr_t third, const void *function);
