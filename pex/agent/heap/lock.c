/* Waiting for one of the ledger's locks. */
#include "agent/heap/lock.h"

#include "agent/core/kernel.h"

enum { SPINS = 200, YIELDS = 20, PATIENCE_MS = 2000 };
/* Added to a token by a waiter that has given up, so that the next does not wait. Tokens have this bit clear. */
enum { STUCK = 2 };

bool ledger_wait_for(ledger_lock *lock, uint32_t token) {
    for (int tries = 0;; tries++) {
        uint32_t holder = __atomic_load_n(lock, __ATOMIC_RELAXED);
        if (!holder || (holder & ~STUCK) == token) {
            if (__atomic_compare_exchange_n(lock, &holder, token, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
                return true;
        } else if (holder & STUCK) {
            return false;
        } else if (tries > SPINS + YIELDS + PATIENCE_MS) {
            __atomic_compare_exchange_n(lock, &holder, holder | STUCK, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        } else if (tries > SPINS + YIELDS) {
            kernel_sleep_ms(1);
        } else if (tries > SPINS) {
            KERNEL(sched_yield);
        }
    }
}
