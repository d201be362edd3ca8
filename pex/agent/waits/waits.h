/* Dividing a thread's wait among its causes.
 *
 * The markers of agent/calls/time/blocking.h cut a gap into stretches, each of which begins with one call that may
 * block. A stretch's time off the processor goes to that call's cause if the thread went to sleep in it, and otherwise
 * to the run queue. The sums stay in the thread's `struct wait_record` until the gap ends, so the runner can read them.
 */
#pragma once

#include <sys/resource.h>

#include "agent/calls/thread.h"
#include "agent/waits/arguments.h"

/* A seccomp filter would not let the agent ask for a socket's addresses. */
SHARED bool socket_names_are_forbidden;

/* Before a call that may block. Safe anywhere. */
void waits_note_call(enum wait_rule rule, const long *arguments);
/* For a thread that has just begun to count, and is already in the system call whose number and arguments follow. */
void waits_note_blocked(struct thread *thread, const long *system_call);
/* The same for a thread other than the caller, whose call the kernel is asked for. */
void waits_find_blocked(struct thread *thread);

/* Gives a thread that has a new record its `struct wait_record`. Needs the lock. */
void waits_enrol(struct thread *thread, const struct thread_record *owner);
/* Charges the causes of the gap's `wait` to the top of the stack. `off` is the thread's time off the processor since
 * its CPU clock was marked. `usage` is NULL if the thread is not the caller. */
void waits_charge(struct thread *thread, int64_t wait, int64_t off, const struct rusage *usage);
/* The thread has lost its processor inside the agent. */
void waits_charge_preemption(struct thread *thread, int64_t wait);
/* The thread's clock starts again. A call that it is blocked in stays noted. */
void waits_restart(struct thread *thread, const struct rusage *usage);

/* At an event, by which the thread is out of any call. */
HOT void waits_end_call(struct thread *thread) {
    if (unlikely(thread->waits.began)) {
        thread->waits.began = 0;
        thread->waits.record->open_cause = CAUSES;
    }
}
