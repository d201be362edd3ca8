/* Giving a return address its stub.
 *
 * The stubs have unwind tables, and frames that an exception or `longjmp` skipped are closed at the thread's next
 * event. A job with a sanitizer or libunwind gets no stubs, so that its reports and suppressions see true return
 * addresses. There, probes before each `ret` and after each call close the frames. */
#include "runtimes/native/agent/returns.h"

#include <sys/mman.h>

#include "agent/calls/time/clock.h"
#include "agent/core/lock.h"
#include "runtimes/native/agent/module.h"

/* The table has at least this many buckets for each stub, so that few calls pay for a second probe. */
enum { BUCKETS_PER_STUB = 4, FIRST_BUCKETS = PAGE / sizeof(uint32_t), MOST_BUCKETS = 2 * STUB_COUNT };

uintptr_t return_table;
static size_t bucket_count;
static uint32_t stubs_used = 1;
static bool is_released;

static void enter_all(uintptr_t table) {
    for (uint32_t number = 1, *bucket; number < stubs_used; number++)
        if (!returns_find(table, gate_returns[number], &bucket))
            __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
}

/* The addresses stay valid, as zeros. A hook that is still searching there finds nothing, and takes the slow path. */
static void empty(uintptr_t table, size_t count) {
    if (table)
        KERNEL(madvise, table & -PAGE, count * sizeof(uint32_t), MADV_DONTNEED);
}

static bool resize(size_t count) {
    void *buckets = thread_pages(count * sizeof(uint32_t));
    if (!buckets)
        return false;
    uintptr_t table = (uintptr_t)buckets + 64 - __builtin_ctzl(count);
    enter_all(table);
    empty(__atomic_exchange_n(&return_table, table, __ATOMIC_RELEASE), bucket_count);
    bucket_count = count;
    return true;
}

bool returns_prepare(void) {
    agent_lock();
    if (is_released)
        enter_all(return_table);
    is_released = false;
    bool is_ready = return_table || resize(FIRST_BUCKETS);
    agent_unlock();
    return is_ready;
}

void returns_release(void) {
    agent_lock();
    empty(return_table, bucket_count);
    is_released = return_table;
    agent_unlock();
}

static uint32_t add_stub(const void *address) {
    if (BUCKETS_PER_STUB * stubs_used > bucket_count && bucket_count < MOST_BUCKETS)
        resize(2 * bucket_count);
    uint32_t *bucket, number = returns_find(return_table, address, &bucket);
    if (!number && 2 * stubs_used < bucket_count) {
        gate_returns[number = stubs_used++] = address;
        __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
    }
    return number;
}

const void *returns_new_stub(const void *address) {
    uint32_t number = 0;
    /* A coroutine's first function may have no return address at all. */
    if (stubs_used < STUB_COUNT && (!address || module_at(address))) {
        uint64_t began = ticks();
        agent_lock();
        number = add_stub(address);
        agent_unlock();
        clock_exclude(this_thread, began);
    }
    if (!number)
        session_report(TROUBLE_UNTIMED);
    return number ? gate_stubs + (size_t)number * STUB_SIZE : NULL;
}
