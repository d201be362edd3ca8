/* What the agent knows of the job's locks, by their addresses. It takes no lock itself.
 *
 * The table has a fixed size. A new lock displaces another, by choice one for which no thread has waited. */
#pragma once

#include "agent/calls/procedure.h"
#include "agent/events/own.h"

enum { LOCK_NAME_SIZE = 80, LOCK_SETS = 2048, LOCKS_IN_SET = 8 };

struct lock_record {
    union lock_holder holder;
    uint64_t since;      /* From when the holder has kept a thread waiting, as far as that is not in `owed`. */
    uint64_t owed;       /* Ticks for which it was held while others waited, and which no event has yet. */
    uint32_t generation; /* The fields up to `is_announced` are out of date unless this is `trace_generation`. */
    uint16_t waiters;
    bool has_new_waiter;
    bool is_announced; /* Its holder has said so in its block. */
    bool is_named;     /* `name` has been looked for. It is empty if there is none. */
    uint32_t made_at_line;
    const struct procedure *made_in;
    const void *stands_for; /* The lock whose waiter is woken by a release of this one, or NULL. */
    char name[LOCK_NAME_SIZE];
};

SHARED struct lock_table {
    const void *addresses[LOCK_SETS][LOCKS_IN_SET];
    struct lock_record records[LOCK_SETS][LOCKS_IN_SET];
} * lock_table;

/* Forgets every lock, and makes the table if need be. False if there is no memory for it. */
bool lock_records_start(void);
void lock_records_unmap(void);

/* The rest need a table, which there is while HOLD events are recorded. */

HOT size_t lock_set_of(const void *address) {
    return (uintptr_t)address * HASH_FACTOR >> (64 - __builtin_ctz(LOCK_SETS));
}

/* NULL if the lock has no record. */
HOT struct lock_record *lock_record_find(const void *address) {
    size_t set = lock_set_of(address);
    for (size_t way = 0; way < LOCKS_IN_SET; way++)
        if (lock_table->addresses[set][way] == address) {
            struct lock_record *record = &lock_table->records[set][way];
            if (unlikely(record->generation != trace_generation)) {
                __builtin_memset(record, 0, offsetof(struct lock_record, is_named));
                record->generation = trace_generation;
            }
            return record;
        }
    return NULL;
}

struct lock_record *lock_record_add(const void *address);

HOT struct lock_record *lock_record_of(const void *address) {
    return lock_record_find(address) ?: lock_record_add(address);
}

/* A new lock is at this address. `line` is 0 for native code, and `procedure` NULL if it is not known. */
void lock_record_renew(const void *address, const struct procedure *procedure, uint32_t line);
