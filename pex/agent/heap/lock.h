/* The ledger's locks, which are held for nanoseconds and cost nothing in a job that has one thread.
 *
 * A holder may never come back: a collector may have stopped it with a signal, or its handler may have jumped out. The
 * job must go on all the same, so a waiter gives up in the end, and a thread takes over a lock of its own. */
#pragma once

#include "agent/core/per_thread.h"

/* 0, or the holder's token. */
typedef uint32_t ledger_lock;

bool ledger_wait_for(ledger_lock *lock, uint32_t token);

HOT uint32_t ledger_token(void) {
    return per_thread_offset | 1;
}

HOT bool ledger_try(ledger_lock *lock) {
    return is_single_threaded() || __sync_bool_compare_and_swap(lock, 0, ledger_token());
}

/* False if the lock cannot be had. */
HOT bool ledger_take(ledger_lock *lock) {
    return likely(ledger_try(lock)) || ledger_wait_for(lock, ledger_token());
}

HOT void ledger_give(ledger_lock *lock) {
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}
