/* The events of a process's start, forks and exit. Those of threads are in agent/interposers/process/threads.c and
 * agent/calls/thread.c.
 */
#include "agent/events/process/lifecycle.h"

#include <limits.h>

#include "agent/core/per_thread.h"
#include "agent/events/tracer.h"
#include "agent/interposers/process/exec.h"

void lifecycle_began(void) {
    if (!trace_wants(BIT(EVENT_EXEC)) || shell_is_go_between())
        return;
    char path[PATH_MAX];
    path[clamp(kernel_readlink("/proc/self/exe", path, sizeof path - 1), 0, PATH_MAX)] = 0;
    trace_event(&(struct event){.kind = EVENT_EXEC, .object = path}, 0);
}

void lifecycle_forked(pid_t child, uint64_t since) {
    struct event event = {.kind = EVENT_FORK, .object = "process", .value = child ? KNOWN(child) : 0};
    since ? trace_end(&event, since) : trace_event(&event, 0);
}

/* The child may try one program after another. */
void lifecycle_vforked(pid_t child) {
    static PER_THREAD pid_t latest_child;
    pid_t *latest = trace_kinds & BIT(EVENT_FORK) ? per_thread(latest_child) : NULL;
    if (latest && child != *latest && KERNEL(getppid) == session.pid)
        lifecycle_forked(*latest = child, 0);
}

void lifecycle_exiting(int status) {
    trace_event(&(struct event){.kind = EVENT_EXIT, .object = "process", .value = KNOWN(status)}, 0);
}

static pid_t forked(pid_t child, uint64_t since) {
    if (child > 0)
        lifecycle_forked(child, since);
    return child;
}

TRACER(BIT(EVENT_FORK), pid_t, fork, (void)) {
    uint64_t since = ticks();
    return forked(UNTRACED(fork)(), since);
}

TRACER(BIT(EVENT_FORK), pid_t, forkpty, (int *master, char *name, const void *modes, const void *size)) {
    uint64_t since = ticks();
    return forked(UNTRACED(forkpty)(master, name, modes, size), since);
}
