/* Finding the stub for a return address. */
#pragma once

#include "native/gate.h"

enum { RETURN_BUCKETS = 2 * STUB_COUNT };

/* Stub numbers, by open addressing. Stub 0 is never used. */
SHARED uint32_t *return_buckets;

bool returns_prepare(void);
/* Unmaps the table. The stubs stay valid, and `returns_prepare` finds them again. */
void returns_release(void);
/* NULL if there are no stubs left, or the address is in generated code, whose maker may look for it on the stack. */
const void *returns_new_stub(const void *address);

HOT uint32_t *returns_bucket(const void *address) {
    uint32_t index = (uintptr_t)address * 0x9E3779B97F4A7C15 >> 46;
    _Static_assert(RETURN_BUCKETS == 1 << (64 - 46), "the hash has as many bits as the table");
    while (unlikely(gate_returns[return_buckets[index]] != address) && return_buckets[index])
        index = (index + 1) % RETURN_BUCKETS;
    return &return_buckets[index];
}

HOT const void *returns_stub(const void *address) {
    uint32_t number = *returns_bucket(address);
    return likely(number) ? gate_stubs + (size_t)number * STUB_SIZE : returns_new_stub(address);
}
