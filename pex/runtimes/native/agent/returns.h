/* Finding the stub for a return address. */
#pragma once

#include "arch/gate.h"

/* A hash table of stub numbers, by open addressing. Stub 0 is never used. The table starts at a page and doubles. This
 * is its address plus the shift that makes a hash an index, in one word so that a hook reads the two together. */
SHARED uintptr_t return_table;

/* Call it before each session's first hook. */
bool returns_prepare(void);
/* Gives the table's memory back. The stubs stay valid, as frames may yet return through them. */
void returns_release(void);
/* NULL if there are no stubs left, or the address is in generated code, whose maker may look for it on the stack. */
const void *returns_new_stub(const void *address);

/* The address's stub number, or 0 with `bucket` at its free bucket. Another thread may fill a bucket at any time, so
 * each is read only once. */
HOT uint32_t returns_find(uintptr_t table, const void *address, uint32_t **bucket) {
    uint32_t *buckets = (uint32_t *)(table & -PAGE), number;
    unsigned shift = table % 64;
    uint64_t index = (uintptr_t)address * HASH_FACTOR >> shift;
    while (unlikely(gate_returns[number = __atomic_load_n(&buckets[index], __ATOMIC_ACQUIRE)] != address) && number)
        index = (index + 1) & UINT64_MAX >> shift;
    *bucket = &buckets[index];
    return number;
}

HOT const void *returns_stub(const void *address) {
    uint32_t *bucket, number = returns_find(__atomic_load_n(&return_table, __ATOMIC_ACQUIRE), address, &bucket);
    return likely(number) ? gate_stubs + (size_t)number * STUB_SIZE : returns_new_stub(address);
}
