/* TLS for a child of `clone` that runs beside its parent in the same memory.
 *
 * The agent finds a thread's state through its TLS, which such a child would share with its parent, and the two would
 * spoil each other's stacks. So the child is started on a copy of its parent's. */
#include "agent/interposers/process/shared_child.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/calls/thread.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "arch/cpu.h"

/* The copy of the TLS follows this record, and is used again once its child has been reaped. */
struct shared_child {
    struct shared_child *next;
    pid_t pid; /* 0 until it is known. */
    int (*work)(void *);
    void *argument;
};

static struct shared_child *children;
static size_t static_size, alignment, record_size;

void shared_children_prepare(void) {
    void (*measure)(size_t *, size_t *) = dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
    const uint32_t *size = dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread");
    dlerror();
    if (measure && size) {
        measure(&static_size, &alignment);
        record_size = *size;
    }
}

static struct shared_child *unused_child(void) {
    struct shared_child *child = children;
    while (child && child->pid >= 0 && (!child->pid || KERNEL(tgkill, child->pid, child->pid, 0) != -ESRCH))
        child = child->next;
    if (!child && (child = kernel_pages(sizeof *child + static_size + alignment))) {
        child->next = children;
        children = child;
    }
    return child;
}

struct shared_child *shared_child_new(int (*work)(void *), void *argument, void **tls) {
    agent_lock();
    struct shared_child *child = record_size ? unused_child() : NULL;
    if (child)
        *child = (struct shared_child){child->next, 0, work, argument};
    agent_unlock();
    if (!child)
        return NULL;
    size_t below = static_size - record_size;
    void **copy = (void **)round_up((uintptr_t)(child + 1) + below, alignment);
    memcpy((char *)copy - below, cpu_thread_pointer() - below, static_size);
    *tls = copy[TCB_WORD] = copy[SELF_WORD] = copy;
    return child;
}

int shared_child_run(void *argument) {
    const struct shared_child *child = argument;
    thread_start_afresh();
    int status = child->work(child->argument);
    thread_end();
    return status;
}

void shared_child_started(struct shared_child *child, pid_t pid) {
    child->pid = pid;
    if (pid > 0) /* The child's CPU time is no part of this job's. */
        journal_launched(pid, session.pid, SHARES_AGENT, program_invocation_name, NULL);
}
