/* The assembly between a caller and an allocator's function that the agent follows.
 *
 * It keeps every register but the result, as a compiler that has seen the function may rely on that. */
#pragma once

#include "arch/registers.h"

#define ALLOCATOR_STUB_COUNT 1024
enum { ALLOCATOR_STUB_SIZE = 16 };

/* Each is called in a function's place, and passes its own number and the caller's registers to `allocator_call`. */
SHARED const char allocator_stubs[];
void allocator_call(struct allocator_registers *registers);
