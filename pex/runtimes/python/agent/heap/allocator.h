/* Following Python's allocator, for the heap's totals and for a trace. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/heap/sites.h"

enum domain { MEM, OBJECT, DOMAINS, FIRST_DOMAIN = 1 };

struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeros)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

SHARED bool python_heap_is_followed;

/* Starts, if the session wants the heap, or stops. */
void python_heap_follow(bool is_on);

/* With no hooks, only the allocator can notice that the session has ended. */
void python_heap_leave_ended_session(void);

/* Whether the block that the interpreter is asking for is only for a hook of the agent's. */
bool python_allocates_for_hooks(enum domain domain, size_t size);
/* Takes back the allocation of a block that the interpreter has just made, only for a hook of the agent's. Its free is
 * then left out too. False if it had not been recorded. */
bool python_allocator_disown(const void *block);

void python_heap_end(void);

/* For each free. What the program still holds as the interpreter begins to finalize is what it never freed. */
HOT void python_heap_end_if_finalizing(void) {
    if (unlikely(*python_finalizing))
        python_heap_end();
}
