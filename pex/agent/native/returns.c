/* Giving a return address its stub. */
#include "native/returns.h"

#include "core/lock.h"
#include "native/module.h"
#include "stats/clock.h"

uint32_t *return_buckets;
static uint32_t stubs_used = 1;

bool returns_prepare(void) {
    if (!return_buckets && (return_buckets = thread_pages(RETURN_BUCKETS * sizeof *return_buckets)))
        for (uint32_t number = 1; number < stubs_used; number++)
            *returns_bucket(gate_returns[number]) = number;
    return return_buckets;
}

void returns_release(void) {
    if (return_buckets)
        KERNEL(munmap, return_buckets, RETURN_BUCKETS * sizeof *return_buckets);
    return_buckets = NULL;
}

const void *returns_new_stub(const void *address) {
    /* A coroutine's first function may have no return address at all. */
    if (stubs_used == STUB_COUNT || (address && !module_at(address))) {
        session_report(TROUBLE_UNTIMED);
        return NULL;
    }
    uint64_t began = ticks();
    agent_lock();
    uint32_t *bucket = returns_bucket(address);
    if (!*bucket && stubs_used < STUB_COUNT) {
        gate_returns[stubs_used] = address;
        __atomic_store_n(bucket, stubs_used++, __ATOMIC_RELEASE);
    }
    uint32_t number = *bucket;
    agent_unlock();
    clock_excuse(this_thread, began);
    return number && gate_returns[number] == address ? gate_stubs + (size_t)number * STUB_SIZE : NULL;
}
