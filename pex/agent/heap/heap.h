/* What an allocator's tracer calls. It feeds the heap's totals and, in a trace, the events. All of it keeps errno.
 *
 * An allocator runs muted, so a block is booked once however many layers hand it on. A free is booked before the
 * allocator runs and an allocation after, so no address seems to have two owners. */
#pragma once

#include "agent/events/trace.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/resident.h"

#define HEAP_KINDS (BIT(EVENT_ALLOC) | BIT(EVENT_FREE))

/* An engine's start-up is left out. Its blocks come from malloc and mmap, but would be freed as the engine's. So
 * is the time that an attach takes, in which some of an allocator's ways to free are not followed yet. */
SHARED bool heap_awaits_engine;

/* Whether the allocators have to be traced, for the totals or for the events. */
HOT bool heap_is_wanted(void) {
    return ledger_is_on || trace_kinds & HEAP_KINDS;
}

HOT bool heap_wants_event(enum event_kind kind) {
    return trace_wants(BIT(kind)) && !heap_awaits_engine;
}

/* Runs a statement muted, in an allocator's hot path. Counting up and down would make each call wait for the last. */
#define RUN_MUTED(statement)                                                                                           \
    do {                                                                                                               \
        if (likely(!trace_muted)) {                                                                                    \
            trace_muted = 1;                                                                                           \
            statement;                                                                                                 \
            trace_muted = 0;                                                                                           \
        } else {                                                                                                       \
            statement;                                                                                                 \
        }                                                                                                              \
    } while (0)

bool heap_is_sanitizers(void);
/* If the allocator is a sanitizer's, it reports to the agent from now on, and its functions get no tracers. */
void heap_follow_sanitizer(void);
/* Ends the muting of a `new` that the thread is in. False if there is none. */
bool heap_leave_new(void);

/* Books the block, if there is one, and returns it. `caller` is the return address of the allocator's call. */
HOT void *heap_allocated_by(const void *caller, const char *function, void *block, size_t size) {
    if (unlikely(!block)) {
        heap_leave_new(); /* What comes next is the program's handler, or an exception. */
    } else if (!trace_muted && !heap_awaits_engine) {
        if (ledger_is_on && !sampling_passes_over(size)) {
            resident_poll(block, size, caller);
            ledger_add(block, size, caller);
        }
        if (trace_wants(BIT(EVENT_ALLOC)))
            trace_block(EVENT_ALLOC, function, block, KNOWN(size), ticks());
    }
    return block;
}

#define heap_allocated(function, block, size) heap_allocated_by(__builtin_return_address(0), function, block, size)

HOT bool heap_may_hold(const void *block) {
    return block && ledger_is_on && !sampling_rules_out(block);
}

/* Even a muted free is booked, as the block would otherwise seem to have leaked. */
HOT void heap_freeing(const char *function, const void *block) {
    if (heap_may_hold(block))
        ledger_remove(block);
    if (block && heap_wants_event(EVENT_FREE))
        trace_block(EVENT_FREE, function, block, 0, ticks());
}

/* A call such as realloc, which may fail to free its block. `heap_may_free` comes before it, and `heap_freed_if` after.
 */
struct heap_release {
    const void *block;
    struct live_block withdrawn;
    uint64_t time;
};

HOT struct heap_release heap_may_free(const void *block) {
    return (struct heap_release){block, heap_may_hold(block) ? ledger_withdraw(block) : (struct live_block){0},
                                 block && heap_wants_event(EVENT_FREE) ? ticks() : 0};
}

HOT void heap_freed_if(bool is_freed, const char *function, struct heap_release release) {
    if (release.withdrawn.site)
        ledger_settle(release.withdrawn, is_freed);
    if (is_freed && release.time && heap_wants_event(EVENT_FREE))
        trace_block(EVENT_FREE, function, release.block, 0, release.time);
}
