/* The agent's one lock. It has no owner's id in it, so a forked child can release what its parent took. */
#include "core/lock.h"

#include <signal.h>

#include "core/session.h"

enum { YIELDS = 100, STALL_NS = 10000000, PATIENCE_WITH_FORK_MS = 1000 };

static bool locked, excludes_signals;
static THREAD_LOCAL unsigned depth;
static THREAD_LOCAL bool has_blocked;
static THREAD_LOCAL uint64_t blocked_before;
static volatile pid_t forker;
static THREAD_LOCAL volatile pid_t forking_as; /* While it is set, the outermost hold is only a reservation. */

void agent_lock_excludes_signals(void) {
    excludes_signals = true;
}

static bool is_stalled(pid_t tid) {
    static THREAD_LOCAL int64_t last_cpu_ns;
    static THREAD_LOCAL uint64_t since;
    int64_t cpu_ns = kernel_thread_cpu_ns(tid);
    if (cpu_ns != last_cpu_ns)
        since = monotonic_ns();
    last_cpu_ns = cpu_ns;
    return monotonic_ns() - since > STALL_NS;
}

static bool try_to_take(pid_t own_fork, int tries) {
    if (own_fork) /* Whoever has it in the child was left behind in the parent. */
        return !__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE) || KERNEL(gettid) != own_fork;
    pid_t passed = forker;
    if ((passed && !is_stalled(passed) && tries < YIELDS + PATIENCE_WITH_FORK_MS) ||
        __atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
        return false;
    if (forker == passed)
        return true;
    __atomic_clear(&locked, __ATOMIC_RELEASE);
    return false;
}

/* Sleeping, unlike yielding, lets a holder of lower priority run. */
static void take(pid_t own_fork) {
    for (int tries = 0; !try_to_take(own_fork, tries); tries++)
        tries < YIELDS ? (void)KERNEL(sched_yield) : kernel_sleep_ms(1);
}

void agent_lock(void) {
    if (!depth && (has_blocked = excludes_signals))
        KERNEL(rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &blocked_before, sizeof blocked_before);
    if (depth++ == (forking_as != 0))
        take(forking_as);
}

void agent_unlock(void) {
    if (depth - 1 == (forking_as != 0))
        __atomic_clear(&locked, __ATOMIC_RELEASE);
    if (!--depth && has_blocked)
        KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked_before, NULL, sizeof blocked_before);
}

void agent_lock_begin_fork(void) {
    if (depth > 1)
        return;
    pid_t tid = forker = KERNEL(gettid);
    __atomic_clear(&locked, __ATOMIC_SEQ_CST);
    forking_as = tid;
}

void agent_lock_end_fork(void) {
    pid_t tid = forking_as;
    if (!tid)
        return;
    forking_as = 0;
    take(tid);
    forker = 0;
}

void agent_lock_forked(void) {
    if (!depth) {
        locked = false;
        forker = 0;
    }
}
