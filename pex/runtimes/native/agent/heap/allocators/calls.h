/* Recording the calls of allocators' functions. */
#pragma once

#include "arch/allocator_gate.h"
#include "runtimes/native/agent/heap/allocators/functions.h"

/* A function whose calls are led to a stub. */
struct followed {
    struct allocator_name name;
    const void *real;         /* Code that runs the function without coming back to the stub. */
    const void *visit_blocks; /* The allocator's mi_heap_visit_blocks, or NULL. */
};

/* By their stubs' numbers. */
SHARED struct followed followed_functions[ALLOCATOR_STUB_COUNT];
