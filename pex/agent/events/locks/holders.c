/* Timing how long a lock is held while other threads wait for it. */
#include "agent/events/locks/holders.h"

#include "agent/calls/time/clock.h"
#include "agent/events/locks/names.h"

/* A thread that has been woken counts as a waiter until it runs, and a busy lock changes hands thousands of times
 * meanwhile. Such holds are added up, and the one that completes this much time stands for them all. */
enum { LEAST_HOLD_NS = 100000 };

void holder_announce(struct lock_record *record, const void *address) {
    record->since = ticks();
    record->is_announced = true;
    trace_note_hold(address, record->since);
}

static void add_up(struct lock_record *record) {
    uint64_t now = ticks(), since = __atomic_exchange_n(&record->since, now, __ATOMIC_RELAXED);
    if (since && since < now)
        __atomic_add_fetch(&record->owed, now - since, __ATOMIC_RELAXED);
}

uint64_t holder_settle(struct lock_record *record, const void *address) {
    record->is_announced = false;
    trace_note_hold(address, 0);
    if (record->waiters)
        add_up(record);
    if (record->waiters && !record->has_new_waiter && record->owed < (uint64_t)ticks_of_ns(LEAST_HOLD_NS))
        return 0;
    record->has_new_waiter = false;
    return __atomic_exchange_n(&record->owed, 0, __ATOMIC_RELAXED);
}

/* The name tells the lock from others that have had its address. */
void holder_record(const char *sort, const void *address, uint64_t held) {
    uint64_t now = ticks();
    char text[LOCK_TEXT_SIZE];
    const struct lock_record *record = lock_record_find(address);
    if (record && record->is_named) {
        lock_describe(text, sort, address, false);
        sort = text;
    }
    trace_event_at(&(struct event){EVENT_HOLD, .object = sort, .address = (uintptr_t)address, .ticks = KNOWN(held)},
                   now);
}

union lock_holder waiter_arrives(const void *address) {
    struct lock_record *record = lock_record_of(address);
    if (!record->waiters)
        record->since = ticks();
    record->has_new_waiter = true;
    __atomic_add_fetch(&record->waiters, 1, __ATOMIC_SEQ_CST);
    return record->holder;
}

/* A waiter that gives up has been kept waiting too. The holder's release will tell of it. */
void waiter_leaves(const void *address, bool gave_up) {
    struct lock_record *record = trace_kinds & BIT(EVENT_HOLD) ? lock_record_find(address) : NULL;
    if (!record)
        return;
    if (gave_up && record->waiters)
        add_up(record);
    uint16_t waiters = record->waiters;
    while (waiters && !__atomic_compare_exchange_n(&record->waiters, &waiters, waiters - 1, true, __ATOMIC_RELAXED,
                                                   __ATOMIC_RELAXED))
        continue;
}
