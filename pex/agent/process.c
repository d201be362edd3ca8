/* The life of the process: entering a session, forking and exiting. */
#include "process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/journal.h"
#include "core/lock.h"
#include "libc/environment.h"
#include "libc/executable.h"
#include "libc/list_lock.h"
#include "libc/objects.h"
#include "libc/streams.h"
#include "libc/wrapper.h"
#include "native/choice.h"
#include "native/native.h"
#include "python/hooks.h"
#include "python/launch.h"
#include "stats/stats.h"
#include "svc/svc.h"
#include "timer/timer.h"
#include "trace/process/life.h"
#include "trace/process/loads.h"
#include "trace/tracer.h"

static uint64_t blocked_at_start;

/* The signal of a crash whose handler is calling `exit`, as GnuCOBOL's does, or 0. The kernel blocks it for as long as
 * the handler runs. A thread that blocks several of them is only keeping signals away. */
static int crash_being_handled(void) {
    const uint64_t CRASHES = BIT(SIGILL - 1) | BIT(SIGABRT - 1) | BIT(SIGBUS - 1) | BIT(SIGFPE - 1) | BIT(SIGSEGV - 1);
    uint64_t blocked = 0;
    KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    blocked &= CRASHES;
    return blocked & (blocked - 1) || blocked & blocked_at_start ? 0 : __builtin_ffsll(blocked);
}

static void exiting(int status, void *unused) {
    (void)unused;
    if (!session_is_open() || KERNEL(getpid) != session.pid)
        return;
    life_exiting(status & 0xFF);
    clock_note_end();
    journal_leaving(JOB_EXITING, (status & 0xFF) | crash_being_handled() << 8);
}

WRAPPER(void, _exit, (int status)) {
    exiting(status, NULL);
    REAL(_exit)(status);
    __builtin_unreachable();
}

WRAPPER(void, _Exit, (int status)) {
    _exit(status);
}

static void before_fork(void) {
    objects_lock_between_walks();
    agent_lock_begin_fork();
}

static void after_fork(void) {
    agent_lock_end_fork();
    agent_unlock();
}

static void forked(void) {
    agent_lock_end_fork();
    objects_forked();
    if (session_is_open()) {
        session_identify();
        journal_began();
    }
    if (!area_is_mapped())
        journal_count_io_in(NULL);
    svc_forked();
    trace_forked();
    stats_forked();
    python_forked();
    timers_start();
    agent_unlock();
}

static void watch_forks(void) {
    list_lock_find();
    pthread_atfork(before_fork, after_fork, forked);
}

void process_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

static void watch_process(void) {
    process_watch_forks();
    wrappers_resolve();
    executable_prepare();
    streams_watch();
    on_exit(exiting, NULL);
}

bool process_join(const char *site) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    trace_stop();
    if (!session_open(site))
        return false;
    pthread_once(&once, watch_process);
    journal_count_io_in(NULL);
    journal_began();
    if (objects_are_out_of_reach)
        journal_note("may lack native calls, I/O and events: its list of libraries is locked for good, as it was "
                     "forked while another thread was using that list.");
    return true;
}

static void start_hooks(void) {
    bool is_selected = selects_this_job(NULL);
    if (is_selected)
        trace_start_program();
    trace_muted++;
    if ((chooses_interpreter() || !python_await_launch()) && is_selected)
        native_start(false);
    trace_muted--;
}

__attribute__((constructor)) static void preloaded(void) {
    static bool done;
    if (done || !environ)
        return;
    done = true;
    int error = errno;
    const char *site = environment_hide();
    wrappers_are_preloaded = site;
    if (site)
        KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked_at_start, sizeof blocked_at_start);
    if (site && !process_join(site))
        wrappers_resolve();
    else if (site && !(session.options & WITHOUT_HOOKS))
        start_hooks();
    if (site)
        timers_start();
    if (site && session_is_open() && session.options & COUNT_SYSTEM_CALLS)
        svc_start();
    detours_install();
    errno = error;
}

/* Every object's start-up code calls this function, if there is one, before the object's own constructors. It was meant
 * for gprof. It gives us each library, at the start or in dlopen, before any of its code has run. */
EXPORTED void __gmon_start__(void) {
    preloaded();
    tracers_divert();
    loads_review(true);
    native_look_for_objects(false);
}

/* AddressSanitizer stops a program if any library is loaded ahead of its own. Ours leaves malloc alone. */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
