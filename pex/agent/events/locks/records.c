/* Making and displacing the records of locks. */
#include "agent/events/locks/records.h"

#include <sys/mman.h>

#include "agent/core/kernel.h"

struct lock_table *lock_table;

bool lock_records_start(void) {
    if (lock_table)
        KERNEL(madvise, lock_table, sizeof *lock_table, MADV_DONTNEED);
    else
        lock_table = lazy_pages(sizeof *lock_table);
    return lock_table;
}

void lock_records_unmap(void) {
    if (lock_table)
        KERNEL(munmap, lock_table, sizeof *lock_table);
    lock_table = NULL;
}

static unsigned worth(size_t set, size_t way) {
    const struct lock_record *record = &lock_table->records[set][way];
    return !lock_table->addresses[set][way] ? 0
                                            : 1 + record->is_named + 2 * !!record->holder.tid + 4 * !!record->waiters;
}

static void clear(struct lock_record *record) {
    __builtin_memset(record, 0, offsetof(struct lock_record, name) + 1);
    record->generation = trace_generation;
}

/* Two threads that add one lock at once choose the same place, and the later one finds the lock there. */
struct lock_record *lock_record_add(const void *address) {
    size_t set = lock_set_of(address), chosen = 0;
    for (size_t way = 1; way < LOCKS_IN_SET && worth(set, chosen); way++)
        chosen = worth(set, way) <= worth(set, chosen) ? way : chosen;
    const void *former = __atomic_exchange_n(&lock_table->addresses[set][chosen], address, __ATOMIC_ACQ_REL);
    if (former != address)
        clear(&lock_table->records[set][chosen]);
    return lock_record_find(address) ?: &lock_table->records[set][chosen];
}

void lock_record_renew(const void *address, const struct procedure *procedure, uint32_t line) {
    struct lock_record *record = procedure ? lock_record_of(address) : lock_record_find(address);
    if (record) {
        clear(record);
        record->made_in = procedure;
        record->made_at_line = line;
    }
}
