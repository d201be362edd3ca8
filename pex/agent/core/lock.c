/* The agent's one lock. It has no owner's id in it, so a forked child can release what its parent took. */
#include "core/lock.h"

#include <signal.h>

#include "core/kernel.h"

static bool locked, excludes_signals;
static THREAD_LOCAL unsigned depth;
static THREAD_LOCAL bool has_blocked;
static THREAD_LOCAL uint64_t blocked_before;

void agent_lock_excludes_signals(void) {
    excludes_signals = true;
}

void agent_lock(void) {
    if (!depth && (has_blocked = excludes_signals))
        KERNEL(rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &blocked_before, sizeof blocked_before);
    if (depth++)
        return;
    /* Sleeping, unlike yielding, lets a holder of lower priority run. */
    for (int tries = 0; __atomic_test_and_set(&locked, __ATOMIC_ACQUIRE); tries++)
        tries < 100 ? (void)KERNEL(sched_yield) : kernel_sleep_ms(1);
}

void agent_unlock(void) {
    if (depth == 1)
        __atomic_clear(&locked, __ATOMIC_RELEASE);
    if (!--depth && has_blocked)
        KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked_before, NULL, sizeof blocked_before);
}
