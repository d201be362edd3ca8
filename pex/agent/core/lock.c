/* The agent's one lock. It has no owner's id in it, so a forked child can release what its parent took. */
#include "core/lock.h"

#include "core/kernel.h"

static bool locked;
static THREAD_LOCAL unsigned depth;

void agent_lock(void) {
    if (depth++)
        return;
    /* Sleeping, unlike yielding, lets a holder of lower priority run. */
    for (int tries = 0; __atomic_test_and_set(&locked, __ATOMIC_ACQUIRE); tries++)
        tries < 100 ? (void)KERNEL(sched_yield) : kernel_sleep_ms(1);
}

void agent_unlock(void) {
    if (depth == 1)
        __atomic_clear(&locked, __ATOMIC_RELEASE);
    depth--;
}
