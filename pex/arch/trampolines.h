/* Ways to call a function that C has none for. Each passes its first three arguments on, and returns the result. */
#pragma once

#include "agent/core/agent.h"

/* Runs the function on another stack, from `top` down. Unwinders follow it back to the caller's stack. */
SHARED void *call_on_stack(void *first, void *second, int third, const void *function, void *top);
/* Gives the function the return address `ret`, where a return instruction leads back to the caller. */
SHARED void *call_from(uintptr_t first, uintptr_t second, uintptr_t third, const void *ret, const void *function);
/* Calls the function from a frame whose personality routine is `new_personality`, which hears of any exception. */
SHARED void *call_new(size_t first, uintptr_t second, uintptr_t third, const void *function);
