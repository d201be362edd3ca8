/* The ledger's locks, which are held for nanoseconds and cost nothing in a job that has one thread.
 *
 * A holder may never come back: a collector may have stopped it with a signal, or its handler may have jumped out. The
 * job must go on all the same, so a waiter gives up in the end, and a thread takes over a lock of its own. */
#pragma once

#include "agent/core/per_thread.h"

/* 0, or the holder's token. */
typedef uint32_t ledger_lock;

bool ledger_wait_for(ledger_lock *lock, uint32_t token);

/* The thread must have its per-thread variables. False if the lock cannot be had. */
HOT bool ledger_take(ledger_lock *lock) {
    uint32_t none = 0, token = per_thread_offset | 1;
    return is_single_threaded() ||
           likely(__atomic_compare_exchange_n(lock, &none, token, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) ||
           ledger_wait_for(lock, token);
}

HOT void ledger_give(ledger_lock *lock) {
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}
