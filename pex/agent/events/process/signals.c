/* The signals that the job handles, and those that kill it.
 *
 * The kernel is given a relay in place of each handler, with the flags and the mask unchanged. Once a job has threads,
 * a crash that has no handler gets a guard, which notes the thread and lets the signal take its course. Asked for a
 * signal's action, the C library's functions still give the program's own. */
#include "agent/events/process/signals.h"

#include <pthread.h>
#include <sys/stat.h>

#include "agent/calls/deferral.h"
#include "agent/events/process/crash_stack.h"
#include "agent/events/tracer.h"

enum { SIGNALS = 65, FIRST_OF_LIBC = 32, FIRST_REAL_TIME = 34 };

/* The fatal signals that a thread brings on itself. SIGTERM and its like get no guard: with a handler they would no
 * longer end a job that is stopped, or asleep in the kernel. */
static const uint64_t CRASHES = BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) |
                                BIT(SIGPIPE) | BIT(SIGXFSZ) | BIT(SIGSYS);

/* clang-format off */
static const char SIGNAL_NAMES[FIRST_OF_LIBC][10] = {
    "", "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE", "SIGKILL", "SIGUSR1",
    "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP", "SIGTSTP",
    "SIGTTIN", "SIGTTOU", "SIGURG", "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO", "SIGPWR", "SIGSYS",
};
/* clang-format on */

static LARGE signal_handler *volatile handlers[SIGNALS];
/* What each guard has taken the place of. */
static LARGE struct kernel_action defaults[FIRST_OF_LIBC];
static bool guards_crashes;

static bool is_crash(int number) {
    return number < FIRST_OF_LIBC && CRASHES & BIT(number);
}

/* The note is kept like an operation that never ended, so it is there however full the trace is.
 * collectors/events/unwritten.py reads it if the job dies of that signal. */
static void note_fatal_signal(void (*note)(struct fatal_signal), int number, pid_t tid, bool may_recover) {
    if (session_is_open() && KERNEL(getpid) == session.pid)
        note((struct fatal_signal){tid, number, may_recover});
}

/* The signal is sent again as it came, and arrives as this returns. The core dump then has the same registers. */
static void guard(int number, siginfo_t *about, void *context) {
    pid_t pid = KERNEL(getpid), tid = KERNEL(gettid);
    note_fatal_signal(trace_note_fatal, number, tid, false);
    kernel_sigaction(number, &defaults[number], NULL);
    *(uint64_t *)&((ucontext_t *)context)->uc_sigmask &= ~BIT(number - 1);
    if (KERNEL(rt_tgsigqueueinfo, pid, tid, number, about) < 0)
        KERNEL(tgkill, pid, tid, number);
}

static __attribute__((noinline)) void record(int number) {
    const char *name = number < FIRST_OF_LIBC ? SIGNAL_NAMES[number] : "real-time signal";
    trace_interruption(&(struct event){.kind = EVENT_SIGNAL, .object = name, .value = KNOWN(number)});
    if (!guards_crashes || !is_crash(number) || number == SIGPIPE)
        return;
    /* The signal can come again with no guard: from `abort` when the handler returns, or after SA_RESETHAND. Any other
     * handler may recover, and its note says nothing of a later death by that signal. */
    struct kernel_action now = {0};
    kernel_sigaction(number, NULL, &now);
    note_fatal_signal(trace_note_signal, number, KERNEL(gettid), number != SIGABRT && now.handler);
}

/* The kernel passes all three arguments to any handler. The last call is a jump, so the stack is as it would be. */
static void relay(int number, siginfo_t *about, void *context) {
    if (signal_defer(number, about, context, relay))
        return;
    record(number);
    if (crash_stack_was_entered(context))
        signal_leave_stack(number, about, context, handlers[number]);
    handlers[number](number, about, context);
}

static bool is_watchable(int number) {
    return number > 0 && number < SIGNALS && (number < FIRST_OF_LIBC || number >= FIRST_REAL_TIME);
}

static bool needs_relay(int number, const struct kernel_action *action) {
    if ((uintptr_t)action->handler <= (uintptr_t)SIG_IGN || action->handler == relay || action->handler == guard)
        return false;
    return (trace_kinds & BIT(EVENT_SIGNAL) && session_is_open()) ||
           (guards_crashes && (is_crash(number) || action->flags & SA_ONSTACK));
}

/* A vfork child has handlers of its own, and our tables. */
static void watch(int number) {
    struct kernel_action theirs = {0}, displaced = {0};
    if (!is_watchable(number) || !(guards_crashes || trace_kinds & BIT(EVENT_SIGNAL)))
        return;
    kernel_sigaction(number, NULL, &theirs);
    bool needs_guard = !theirs.handler && guards_crashes && trace_kinds && is_crash(number);
    if (!(needs_guard || needs_relay(number, &theirs)) || (session_is_open() && KERNEL(getpid) != session.pid))
        return;
    struct kernel_action ours = theirs;
    if (needs_guard) {
        defaults[number] = theirs;
        ours =
            (struct kernel_action){guard, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER, (uintptr_t)signal_return, UINT64_MAX};
    } else {
        ours.handler = relay;
        handlers[number] = theirs.handler;
    }
    kernel_sigaction(number, &ours, &displaced);
    if (displaced.handler != theirs.handler) /* Another thread has changed it meanwhile. */
        kernel_sigaction(number, &displaced, NULL);
}

static void watch_all(void) {
    for (int number = 1; number < SIGNALS; number++)
        watch(number);
}

void signals_watch(void) {
    struct stat tasks = {0};
    kernel_stat("/proc/self/task", &tasks);
    /* The directory has two links, and one for each thread. The kernel spares a namespace's first process the signals
     * for which it has no handler. */
    guards_crashes |= tasks.st_nlink > 3 && KERNEL(getpid) != 1;
    watch_all();
}

void signals_guard_thread(void) {
    if (trace_kinds && guards_crashes)
        crash_stack_provide();
}

void signals_expect_thread(void) {
    if (trace_kinds && !guards_crashes && KERNEL(getpid) != 1) {
        guards_crashes = true;
        watch_all();
    }
    if (trace_kinds && !trace_muted)
        trace_note_threads();
    signals_guard_thread();
}

void signals_drop_guards(void) {
    for (int number = 1; guards_crashes && number < FIRST_OF_LIBC; number++) {
        struct kernel_action now = {0};
        if (is_crash(number) && kernel_sigaction(number, NULL, &now) == 0 && now.handler == guard)
            kernel_sigaction(number, &defaults[number], NULL);
    }
}

static void *disguised(void *former, int number) {
    return former == relay ? (void *)handlers[number] : former == guard ? (void *)SIG_DFL : former;
}

static void disguise(struct sigaction *former, int number) {
    if (former->sa_sigaction == guard) {
        former->sa_flags = defaults[number].flags;
        former->sa_restorer = (void (*)(void))defaults[number].restorer;
        *(uint64_t *)&former->sa_mask = defaults[number].mask;
    }
    former->sa_sigaction = disguised(former->sa_sigaction, number);
}

#define TRACE_SIGACTION(name)                                                                                          \
    TRACER(EVERY_TRACE, int, name, (int number, const struct sigaction *action, struct sigaction *former)) {           \
        int result = UNTRACED(name)(number, action, former);                                                           \
        if (result == 0 && former)                                                                                     \
            disguise(former, number);                                                                                  \
        if (result == 0 && action)                                                                                     \
            watch(number);                                                                                             \
        return result;                                                                                                 \
    }

#define TRACE_SIGNAL(name)                                                                                             \
    TRACER(EVERY_TRACE, void *, name, (int number, void *action)) {                                                    \
        void *former = disguised(UNTRACED(name)(number, action), number);                                              \
        watch(number);                                                                                                 \
        return former;                                                                                                 \
    }

TRACE_SIGACTION(sigaction)
TRACE_SIGACTION(__sigaction)
TRACE_SIGNAL(signal)
TRACE_SIGNAL(bsd_signal)
TRACE_SIGNAL(sysv_signal)
TRACE_SIGNAL(__sysv_signal)
TRACE_SIGNAL(sigset)

/* A signal with no guard can only be aimed at a thread by a call, so there the sender takes the note. */
static void note_if_fatal(int number, pid_t tid) {
    const uint64_t HARMLESS = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) |
                              BIT(SIGURG) | BIT(SIGWINCH);
    struct kernel_action action = {0};
    if (trace_kinds && is_watchable(number) && !(number < FIRST_OF_LIBC && HARMLESS & BIT(number)) &&
        kernel_sigaction(number, NULL, &action) == 0 && !action.handler)
        note_fatal_signal(trace_note_signal, number, tid, false);
}

TRACER(EVERY_TRACE, int, raise, (int number)) {
    note_if_fatal(number, KERNEL(gettid));
    return UNTRACED(raise)(number);
}

TRACER(EVERY_TRACE, int, pthread_kill, (pthread_t thread, int number)) {
    pid_t tid = number ? kernel_tid_of(thread) : 0;
    if (tid)
        note_if_fatal(number, tid);
    return UNTRACED(pthread_kill)(thread, number);
}

TRACER(EVERY_TRACE, int, tgkill, (pid_t pid, pid_t tid, int number)) {
    if (pid == session.pid)
        note_if_fatal(number, tid);
    return UNTRACED(tgkill)(pid, tid, number);
}
