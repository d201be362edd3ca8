/* Recording allocations and frees.
 *
 * An allocator runs muted, so a block is one event however many layers hand it on. A free takes its time before the
 * allocator runs and an allocation after, so no address seems to have two owners. */
#pragma once

#include "agent/events/trace.h"

#define HEAP_KINDS (BIT(EVENT_ALLOC) | BIT(EVENT_FREE))

/* An engine's start-up is left out. Its blocks come from malloc and mmap, but would be freed as the engine's. */
SHARED bool heap_awaits_engine;

HOT bool heap_wants(uint64_t kinds) {
    return trace_wants(kinds) && !heap_awaits_engine;
}

/* Warns if the program's own calls of malloc cannot be seen. */
void heap_check_allocator(void);
/* If the allocator is a sanitizer's, it reports to the trace from now on, and its functions get no tracers. */
void heap_follow_sanitizer(void);
/* Ends the muting of a `new` that the thread is in. False if there is none. */
bool heap_leave_new(void);

/* Records the block, if there is one, and returns it. */
HOT void *heap_allocated(const char *function, void *block, size_t size) {
    if (unlikely(!block))
        heap_leave_new(); /* What comes next is the program's handler, or an exception. */
    else if (heap_wants(BIT(EVENT_ALLOC)))
        trace_block(EVENT_ALLOC, function, block, KNOWN(size), ticks());
    return block;
}

HOT void heap_freeing(const char *function, const void *block) {
    if (block && heap_wants(BIT(EVENT_FREE)))
        trace_block(EVENT_FREE, function, block, 0, ticks());
}

/* For a call that may fail to free its block: the time to give to `heap_freed`, or 0. */
HOT uint64_t heap_may_free(const void *block) {
    return block && heap_wants(BIT(EVENT_FREE)) ? ticks() : 0;
}

/* `bytes` is given through KNOWN, or is 0. */
HOT void heap_freed(const char *function, const void *block, uint64_t bytes, uint64_t time) {
    if (time && heap_wants(BIT(EVENT_FREE)))
        trace_block(EVENT_FREE, function, block, bytes, time);
}
