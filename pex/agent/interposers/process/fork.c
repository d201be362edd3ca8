/* The ways to make a process that do not run the handlers of pthread_atfork. */
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "agent/core/area.h"
#include "agent/core/broker.h"
#include "agent/events/process/lifecycle.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/namespaces.h"
#include "agent/interposers/process/shared_child.h"
#include "agent/process.h"

static pid_t in_parent(pid_t child, uint64_t since) {
    int error = errno;
    process_after_fork();
    if (child > 0)
        lifecycle_forked(child, since);
    errno = error;
    return child;
}

INTERPOSER(pid_t, _Fork, (void)) {
    uint64_t since = ticks();
    process_before_fork();
    pid_t child = REAL(_Fork)();
    if (child)
        return in_parent(child, since);
    process_in_child();
    return 0;
}

struct start {
    int (*work)(void *);
    void *argument;
    long connection;
};

/* The C library ends the child with the bare system call when this returns. */
static int run_child(void *argument) {
    const struct start *start = argument;
    int status = start->work(start->argument);
    process_exiting(status);
    return status;
}

static int begin_child(void *argument) {
    broker_extend(((const struct start *)argument)->connection);
    process_in_child();
    return run_child(argument);
}

INTERPOSER(int, clone, (int (*work)(void *), void *stack, int flags, void *argument, ...)) {
    va_list rest;
    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *), *child_tid = va_arg(rest, void *);
    va_end(rest);
    bool runs_beside = (flags & (CLONE_VM | CLONE_SETTLS | CLONE_THREAD | CLONE_VFORK)) == CLONE_VM;
    struct shared_child *child =
        work && runs_beside && area_is_mapped() ? shared_child_new(work, argument, &tls) : NULL;
    if (child) {
        pid_t pid = REAL(clone)(shared_child_run, stack, flags | CLONE_SETTLS, child, parent_tid, tls, child_tid);
        shared_child_started(child, pid);
        return pid;
    }
    if (!work || flags & (CLONE_VM | CLONE_SETTLS) || !session_is_open())
        return REAL(clone)(work, stack, flags, argument, parent_tid, tls, child_tid);
    if (flags & CLONE_VFORK) /* The parent cannot hold the lock while it is held up, so the child notices the fork. */
        return REAL(clone)(run_child, stack, flags, &(struct start){work, argument, -1}, parent_tid, tls, child_tid);
    struct start start = {work, argument, namespaces_before_clone(flags)};
    uint64_t since = ticks();
    process_before_fork();
    pid_t pid = REAL(clone)(begin_child, stack, flags, &start, parent_tid, tls, child_tid);
    if (start.connection >= 0)
        KERNEL(close, start.connection);
    return in_parent(pid, since);
}
