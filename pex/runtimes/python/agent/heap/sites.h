/* The heap site of a thread that is running Python code. It needs no hooks, and no GIL. */
#pragma once

#include "runtimes/python/agent/stacks.h"

/* These two need the GIL. */
void python_sites_start(void);
void python_sites_stop(void);
/* No other thread may be inside the agent. */
void python_sites_unmap(void);

/* The runtime's `heap_site`: 0 if the thread has no Python frames. */
uint32_t python_heap_site(const void *caller);

/* Points to what is not NULL once the interpreter has begun to finalize. */
SHARED void *const volatile *python_finalizing;

HOT uintptr_t frame_word(uintptr_t frame, uint64_t offset) {
    return *(const uintptr_t *)(frame + offset);
}

/* Finalization frees the states of daemon threads, which may be running with no GIL. Their frames stay. */
HOT uintptr_t python_running_frame(const void *state) {
    uintptr_t found = *(const volatile uintptr_t *)((const char *)state + python_layout.at.current_frame);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (unlikely(*python_finalizing))
        return 0;
    return py.minor < 13 && found ? frame_word(found, (py.minor == 11) * WORD) : found;
}

/* False for the frames that mark where C entered the interpreter. */
HOT bool python_frame_has_code(uintptr_t frame) {
    enum { OWNED_BY_INTERPRETER = 3 };
    return *(const uint8_t *)(frame + python_layout.at.owner) < OWNED_BY_INTERPRETER;
}
