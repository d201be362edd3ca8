/* Following who holds each lock while other threads wait for it.
 *
 * While nobody waits, taking and releasing a lock only change its record: they read no clock and write no event. A
 * release that has kept a thread waiting is a HOLD event. */
#pragma once

#include "agent/events/locks/found_waits.h"
#include "agent/events/locks/records.h"

HOT bool holders_are_followed(void) {
    return trace_kinds & BIT(EVENT_HOLD) && !trace_muted;
}

void holder_announce(struct lock_record *record, const void *address);

/* The calling thread has the lock now. */
HOT void holder_takes(const void *address) {
    if (!holders_are_followed())
        return;
    found_wait_end();
    if (unlikely(!this_thread->claimed) && trace_admits_thread())
        trace_note_threads();
    struct lock_record *record = lock_record_of(address);
    record->holder = (union lock_holder){.tid = this_thread->tid, .cell = trace_cell(this_thread)};
    if (unlikely(record->waiters))
        holder_announce(record, address);
}

uint64_t holder_settle(struct lock_record *record, const void *address);

/* Comes just before the calling thread releases the lock. Returns what to give to `holder_released`. */
HOT uint64_t holder_releases(const void *address) {
    found_wait_end();
    struct lock_record *record = holders_are_followed() ? lock_record_find(address) : NULL;
    if (!record)
        return 0;
    record->holder.both = 0;
    return unlikely(record->waiters || record->owed || record->is_announced) ? holder_settle(record, address) : 0;
}

void holder_record(const char *sort, const void *address, uint64_t held);

/* Comes after the release, so that writing the event keeps nobody waiting. */
HOT void holder_released(const char *sort, const void *address, uint64_t held) {
    if (unlikely(held))
        holder_record(sort, address, held);
}

/* These two bracket the calling thread's wait. The first returns the holder, if that is known. */
union lock_holder waiter_arrives(const void *address);
void waiter_leaves(const void *address, bool gave_up);
