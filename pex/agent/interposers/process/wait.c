/* The wait functions. Only a parent learns how a killed child ended, and what it used.
 *
 * A parent with threads has to measure a child's I/O while that is a zombie. So its wait is made in two steps: a peek
 * with WNOWAIT, which sleeps and is interrupted as the wait would be, and the program's own call for the child that was
 * found. If another thread takes that child first, the wait goes on, as it would have. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/calls/time/blocking.h"
#include "agent/core/journal.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/io/child_io.h"
#include "agent/process.h"
#include "agent/waits/waits.h"
#include "arch/signals.h"

/* A wait in the terms of waitid, and what it found. */
struct wait {
    idtype_t type;
    id_t id;
    int options;
    /* Makes the program's kind of call without sleeping. Returns the child's pid, 0 or -1. */
    pid_t (*take)(struct wait *wait, pid_t child);
    siginfo_t *child_out;    /* Of waitid. */
    int status, *status_out; /* Of wait4. */
    struct rusage *usage_out;
    pid_t found, needs_no_reading;
    struct rusage usage;
    struct file_io io;
    struct departed_io before; /* Taken if the program's own call has to do the sleeping. */
};

static int sleep_until_waitable(const struct wait *wait);

/* Reading our I/O after each wait is a large part of a short child's cost. So a parent with no threads also waits in
 * two steps once it has reaped this many, and takes no reading for a child that has reported its own. */
enum { MANY_CHILDREN = 100 };
static unsigned children_reaped;
static bool has_skipped_reading;

static void make_up_for_skipped_readings(void) {
    if (has_skipped_reading)
        child_io_when_unthreaded(&(struct rusage){0});
    has_skipped_reading = false;
}

static bool has_ended(const siginfo_t *child) {
    return child->si_code == CLD_EXITED || child->si_code == CLD_KILLED || child->si_code == CLD_DUMPED;
}

/* A SIGCHLD handler would run between the two steps, and could take the child. A count of system calls would have the
 * sleep under the wrong one. */
static bool may_sleep_in_peek(void) {
    struct kernel_action action = {0};
    kernel_sigaction(SIGCHLD, NULL, &action);
    return (uintptr_t)action.handler <= (uintptr_t)SIG_IGN && !(session.options & COUNT_SYSTEM_CALLS);
}

static bool take_found(void *argument) {
    struct wait *wait = argument;
    return (wait->found = wait->take(wait, wait->found)) > 0;
}

static pid_t take_measured(struct wait *wait, const siginfo_t *child) {
    wait->io = (struct file_io){0};
    wait->found = child->si_pid;
    if (has_ended(child) && is_single_threaded()) {
        if (children_reaped >= MANY_CHILDREN && may_sleep_in_peek() && journal_has_exit(wait->found))
            wait->needs_no_reading = wait->found;
        else
            make_up_for_skipped_readings();
    }
    if (!has_ended(child) || is_single_threaded() || zombie_io(wait->found, &wait->io) || journal_has_exit(wait->found))
        return wait->take(wait, wait->found);
    wait->io = child_io_across(take_found, wait, &wait->usage);
    return wait->found;
}

/* Returns the pid of the child that was taken, or 0 or -1 as wait4 does, or NOT_MADE if the program's call is still to
 * be made as it stands. */
enum { NOT_MADE = -2 };
static pid_t wait_in_two_steps(struct wait *wait) {
    int former_errno = errno;
    pthread_testcancel();
    while (session_is_open()) {
        siginfo_t child = {0};
        if (KERNEL(waitid, wait->type, wait->id, &child, wait->options | WNOWAIT | WNOHANG, &wait->usage) < 0)
            break;
        if (child.si_pid) {
            pid_t pid = take_measured(wait, &child);
            if (pid > 0 || (pid < 0 && errno != ECHILD))
                return pid;
        } else if (wait->options & WNOHANG) {
            if (!(session.options & COUNT_SYSTEM_CALLS))
                return 0;
            break;
        } else if (!may_sleep_in_peek()) {
            if (!is_single_threaded())
                wait->before = departed_io();
            break;
        } else if (sleep_until_waitable(wait) < 0) {
            return -1;
        }
        errno = former_errno;
    }
    wait->io = (struct file_io){0};
    wait->usage = (struct rusage){0};
    if (is_single_threaded())
        make_up_for_skipped_readings();
    return NOT_MADE;
}

static void report(struct wait *wait, pid_t pid, int status) {
    children_reaped += children_reaped < MANY_CHILDREN;
    if (pid == wait->needs_no_reading)
        has_skipped_reading = true;
    else if (session_is_open() && is_single_threaded())
        wait->io = child_io_when_unthreaded(&wait->usage);
    else if (session_is_open() && wait->before.is_known && !journal_has_exit(pid))
        wait->io = child_io_since(&wait->before, &wait->usage);
    journal_reaped(pid, wait->options & (__WALL | __WCLONE) ? 0 : session.pid, status, &wait->usage, &wait->io);
}

/* Stands in for the marker, which a short program that waits for nothing else does without. */
static void note_wait(void) {
    if (markers_are_due)
        waits_note_call((enum wait_rule)CAUSE_CHILD, NULL);
}

static pid_t make_wait4(struct wait *wait, pid_t which, int options);

static pid_t take_by_wait4(struct wait *wait, pid_t child) {
    return make_wait4(wait, child, (wait->options & ~WEXITED) | WNOHANG);
}

/* The C library's own calls come from system and pclose, by way of waitpid before glibc 2.31. */
INTERPOSER_BELOW(DETOUR_ALL_CALLS, pid_t, wait4, (pid_t which, int *status_out, int options, struct rusage *usage_out),
                 (which, status_out, options, usage_out)) {
    const unsigned VALID = WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD | __WCLONE | __WALL;
    struct wait wait = {
        .options = options | WEXITED, .take = take_by_wait4, .status_out = status_out, .usage_out = usage_out};
    pid_t pid = NOT_MADE;
    note_wait();
    if (session_is_open() && (!is_single_threaded() || children_reaped >= MANY_CHILDREN) && !(options & ~VALID) &&
        which != INT_MIN) {
        wait.type = which > 0 ? P_PID : which == -1 ? P_ALL : P_PGID;
        wait.id = which < 0 ? -which : which;
        pid = wait_in_two_steps(&wait);
    }
    if (pid == NOT_MADE)
        pid = make_wait4(&wait, which, options);
    if (pid <= 0)
        return pid;
    process_notice_fork();
    if (WIFEXITED(wait.status) || WIFSIGNALED(wait.status))
        report(&wait, pid, wait.status);
    return pid;
}

/* The program's own pointers are passed on, for the kernel and a sanitizer to check. */
static pid_t make_wait4(struct wait *wait, pid_t which, int options) {
    pid_t pid = REAL(wait4)(which, wait->status_out ?: &wait->status, options, wait->usage_out ?: &wait->usage);
    if (pid > 0 && wait->status_out)
        wait->status = *wait->status_out;
    if (pid > 0 && wait->usage_out)
        wait->usage = *wait->usage_out;
    return pid;
}

INTERPOSER_BELOW(DETOUR_OUTER_CALLS, pid_t, wait3, (int *status, int options, struct rusage *usage),
                 (status, options, usage)) {
    return at_entry_wait4(-1, status, options, usage);
}

INTERPOSER_BELOW(DETOUR_ALL_CALLS, pid_t, waitpid, (pid_t which, int *status, int options), (which, status, options)) {
    return at_entry_wait4(which, status, options, NULL);
}

INTERPOSER_BELOW(DETOUR_OUTER_CALLS, pid_t, wait, (int *status), (status)) {
    return at_entry_wait4(-1, status, 0, NULL);
}

static pid_t take_by_waitid(struct wait *wait, pid_t child);

/* The library's waitid has no place for the usage, so that is known only from a peek. */
INTERPOSER_BELOW(DETOUR_OUTER_CALLS, int, waitid, (idtype_t type, id_t which, siginfo_t *child, int options),
                 (type, which, child, options)) {
    siginfo_t unwanted;
    struct wait wait = {
        .type = type, .id = which, .options = options, .take = take_by_waitid, .child_out = child ?: &unwanted};
    note_wait();
    bool may_peek = !(options & WNOWAIT) && session_is_open() && kernel_can_read(wait.child_out, sizeof *child);
    pid_t pid = may_peek ? wait_in_two_steps(&wait) : NOT_MADE;
    if (pid == NOT_MADE) {
        int result = REAL(waitid)(type, which, wait.child_out, options);
        if (result < 0 || options & WNOWAIT)
            return result;
    } else if (pid <= 0) { /* The kernel clears these when it finds no child. */
        child = wait.child_out;
        child->si_signo = child->si_errno = child->si_code = child->si_pid = child->si_uid = child->si_status = 0;
        return pid;
    }
    child = wait.child_out;
    if (child->si_pid && has_ended(child))
        report(&wait, child->si_pid,
               child->si_code == CLD_EXITED ? W_EXITCODE(child->si_status, 0) : W_EXITCODE(0, child->si_status));
    return 0;
}

static pid_t take_by_waitid(struct wait *wait, pid_t child) {
    return REAL(waitid)(P_PID, child, wait->child_out, wait->options | WNOHANG) ?: wait->child_out->si_pid;
}

static int sleep_until_waitable(const struct wait *wait) {
    siginfo_t child;
    return REAL(waitid)(wait->type, wait->id, &child, wait->options | WNOWAIT);
}
