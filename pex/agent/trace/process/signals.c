/* The signals that the job handles.
 *
 * The kernel is given a relay in place of each handler, with the flags and the mask unchanged. Asked for a signal's
 * handler, the C library's functions still give the program's own. */
#include "trace/process/signals.h"

#include <signal.h>

#include "trace/tracer.h"

enum { SIGNALS = 65, FIRST_OF_LIBC = 32, FIRST_REAL_TIME = 34 };

typedef void handler(int, siginfo_t *, void *);

struct kernel_action {
    handler *handler;
    uint64_t flags, restorer, mask;
};

/* clang-format off */
static const char SIGNAL_NAMES[FIRST_OF_LIBC][10] = {
    "", "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE", "SIGKILL", "SIGUSR1",
    "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP", "SIGTSTP",
    "SIGTTIN", "SIGTTOU", "SIGURG", "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO", "SIGPWR", "SIGSYS",
};
/* clang-format on */

static handler *volatile handlers[SIGNALS];

static __attribute__((noinline)) void record(int number) {
    const char *name = number < FIRST_OF_LIBC ? SIGNAL_NAMES[number] : "real-time signal";
    trace_interruption(&(struct event){.kind = EVENT_SIGNAL, .object = name, .value = KNOWN(number)});
}

/* The kernel passes all three arguments to any handler. The last call is a jump, so the stack is as it would be. */
static void relay(int number, siginfo_t *about, void *context) {
    record(number);
    handlers[number](number, about, context);
}

static bool is_watchable(int number) {
    return number > 0 && number < SIGNALS && (number < FIRST_OF_LIBC || number >= FIRST_REAL_TIME);
}

/* A vfork child has handlers of its own, and our table. */
static void watch(int number) {
    struct kernel_action theirs = {0}, displaced = {0};
    if (!(trace_kinds & BIT(EVENT_SIGNAL)) || !is_watchable(number) || !session_is_open())
        return;
    KERNEL(rt_sigaction, number, NULL, &theirs, sizeof theirs.mask);
    if ((uintptr_t)theirs.handler <= (uintptr_t)SIG_IGN || theirs.handler == relay || KERNEL(getpid) != session.pid)
        return;
    struct kernel_action ours = theirs;
    ours.handler = relay;
    handlers[number] = theirs.handler;
    KERNEL(rt_sigaction, number, &ours, &displaced, sizeof ours.mask);
    if (displaced.handler != theirs.handler) /* Another thread has changed it meanwhile. */
        KERNEL(rt_sigaction, number, &displaced, NULL, sizeof ours.mask);
}

void signals_watch(void) {
    for (int number = 1; number < SIGNALS; number++)
        watch(number);
}

static void *disguised(void *former, int number) {
    return former == relay ? (void *)handlers[number] : former;
}

#define TRACE_SIGACTION(name)                                                                                          \
    TRACER(BIT(EVENT_SIGNAL), int, name, (int number, const struct sigaction *action, struct sigaction *former)) {     \
        int result = UNTRACED(name)(number, action, former);                                                           \
        if (result == 0 && former)                                                                                     \
            former->sa_sigaction = disguised(former->sa_sigaction, number);                                            \
        if (result == 0 && action)                                                                                     \
            watch(number);                                                                                             \
        return result;                                                                                                 \
    }

#define TRACE_SIGNAL(name)                                                                                             \
    TRACER(BIT(EVENT_SIGNAL), void *, name, (int number, void *action)) {                                              \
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
