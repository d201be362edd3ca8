/* The agent's one lock. It has no owner's id in it, so a forked child can release what its parent took. */
#include "agent/core/lock.h"

#include "agent/core/per_thread.h"
#include "agent/core/session.h"

enum { YIELDS = 100, STALL_NS = 10000000, PATIENCE_WITH_FORK_MS = 1000 };

static bool locked, excludes_signals;
static volatile pid_t forker;

/* A thread with no memory for this lets signals in, and keeps the lock all through a fork. */
static PER_THREAD struct holder {
    uint64_t blocked_before;
    bool has_blocked;
    volatile pid_t forking_as; /* While the thread is forking, its outermost hold is only a reservation. */
} holder;

/* What a waiting thread last saw of the forking one. */
struct progress {
    int64_t cpu_ns;
    uint64_t since;
};

void agent_lock_excludes_signals(void) {
    excludes_signals = true;
}

static bool is_stalled(pid_t tid) {
    static PER_THREAD struct progress last_seen;
    struct progress *seen = per_thread(last_seen);
    int64_t cpu_ns = kernel_thread_cpu_ns(tid);
    if (seen && cpu_ns != seen->cpu_ns)
        *seen = (struct progress){cpu_ns, monotonic_ns()};
    return seen && monotonic_ns() - seen->since > STALL_NS;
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
    struct holder *own = !nesting.lock_holds && excludes_signals ? per_thread(holder) : NULL;
    if (own) {
        own->blocked_before = kernel_block_signals();
        own->has_blocked = true;
    }
    pid_t own_fork = per_thread_peek(holder)->forking_as;
    if (nesting.lock_holds++ == (own_fork != 0))
        take(own_fork);
}

void agent_unlock(void) {
    if (nesting.lock_holds - 1 == (per_thread_peek(holder)->forking_as != 0))
        __atomic_clear(&locked, __ATOMIC_RELEASE);
    if (!--nesting.lock_holds && per_thread_peek(holder)->has_blocked) {
        struct holder *own = per_thread(holder);
        own->has_blocked = false;
        kernel_restore_signals(own->blocked_before);
    }
}

bool agent_lock_is_free(void) {
    return !locked && !forker && !nesting.lock_holds;
}

void agent_lock_begin_fork(void) {
    struct holder *own = nesting.lock_holds > 1 ? NULL : per_thread(holder);
    if (!own)
        return;
    pid_t tid = forker = KERNEL(gettid);
    __atomic_clear(&locked, __ATOMIC_SEQ_CST);
    own->forking_as = tid;
}

void agent_lock_end_fork(void) {
    pid_t tid = per_thread_peek(holder)->forking_as;
    if (!tid)
        return;
    per_thread(holder)->forking_as = 0;
    take(tid);
    forker = 0;
}

void agent_lock_forked(void) {
    if (!nesting.lock_holds) {
        locked = false;
        forker = 0;
    }
}
