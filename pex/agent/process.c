/* The life of the process: entering a session, forking and exiting. */
#include "agent/process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/calls/stats.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "agent/events/process/lifecycle.h"
#include "agent/events/tracer.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/resident.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/io/io.h"
#include "agent/interposers/memory_locks.h"
#include "agent/interposers/process/environment.h"
#include "agent/interposers/process/executable.h"
#include "agent/interposers/process/shared_child.h"
#include "agent/loader/agent_file.h"
#include "agent/loader/got.h"
#include "agent/loader/objects.h"
#include "agent/sql/visit.h"
#include "agent/syscalls/syscalls.h"
#include "agent/timer/timer.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/heap/allocators/allocators.h"
#include "runtimes/native/agent/sql_entries.h"

static uint64_t blocked_at_start;
static bool was_attached;
static int told_exit; /* One more than the status. `exit` passes the handler and then `_exit`. */

/* The signal of a crash whose handler is calling `exit`, as GnuCOBOL's does, or 0. The kernel blocks it for as long as
 * the handler runs. A thread that blocks several of them is only keeping signals away. */
static int crash_being_handled(void) {
    const uint64_t CRASHES = BIT(SIGILL - 1) | BIT(SIGABRT - 1) | BIT(SIGBUS - 1) | BIT(SIGFPE - 1) | BIT(SIGSEGV - 1);
    uint64_t blocked = 0;
    KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    blocked &= CRASHES;
    return blocked & (blocked - 1) || blocked & blocked_at_start ? 0 : __builtin_ffsll(blocked);
}

static void report_exit(void *status) {
    journal_leaving(JOB_EXITING, *(int *)status);
}

void process_exiting(int status) {
    process_notice_fork();
    if (!session_is_open() || KERNEL(getpid) != session.pid || told_exit == (status & 0xFF) + 1)
        return;
    told_exit = (status & 0xFF) + 1;
    lifecycle_exiting(status & 0xFF);
    ledger_exiting();
    clock_note_end();
    own_stack_run(report_exit, &(int){(status & 0xFF) | crash_being_handled() << 8});
}

static void exiting(int status, void *unused) {
    (void)unused;
    process_exiting(status);
}

/* Exit handlers run in reverse order, so one that was added on attaching would come before all of the program's. One
 * that a destructor adds runs after those, and after all destructors. */
__attribute__((destructor)) static void add_last_exit_handler(void) {
    if (was_attached)
        on_exit(exiting, NULL);
}

/* The C library's own calls come from daemon and quick_exit. */
INTERPOSER_WITH(void, _exit, (int status), .detour = DETOUR_ALL_CALLS) {
    process_exiting(status);
    REAL(_exit)(status);
    __builtin_unreachable();
}

/* In the C library this is an alias of _exit, so the detour is that interposer's. One that led here would also be taken
 * by another library's replacement for _exit, such as a sanitizer's, after the exit has been noted. */
INTERPOSER_WITH(void, _Exit, (int status), .detour = NO_DETOUR) {
    process_exiting(status);
    ((typeof(&_Exit))__atomic_load_n(&_exit_interposer.bypass, __ATOMIC_RELAXED) ?: NEXT(_Exit))(status);
    __builtin_unreachable();
}

static bool watches_forks;

void process_before_fork(void) {
    process_notice_fork();
    resident_review(BEFORE_FORK, NULL);
    objects_lock_between_walks();
    session_before_fork();
    agent_lock_begin_fork();
}

void process_after_fork(void) {
    agent_lock_end_fork();
    session_after_fork();
    agent_unlock();
}

/* Needs the lock. */
static void become_child(void *unused) {
    (void)unused;
    int error = errno;
    uint64_t began = ticks();
    pid_t parent = session.job_pid;
    fork_guard.mask = UINT32_MAX;
    told_exit = 0;
    objects_forked();
    if (session_is_open()) {
        session_forked();
        journal_forked(parent);
    }
    if (!area_is_mapped())
        journal_count_io_in(NULL);
    svc_forked();
    trace_forked();
    ledger_forked();
    stats_forked(began);
    RUNTIMES_CALL(forked);
    timers_start();
    errno = error;
}

/* One of the program's own fork handlers may have met a hook, and so have noticed the fork already. */
void process_in_child(void) {
    agent_lock_end_fork();
    /* The pid comes first, as reading the wiped guard would cost a page fault of its own. */
    if (KERNEL(getpid) != session.pid || !fork_guard.mask)
        own_stack_run(become_child, NULL);
    agent_unlock();
}

void process_follow_unseen_fork(void) {
    if (!watches_forks)
        return;
    agent_lock_forked();
    agent_lock();
    own_stack_run(become_child, NULL);
    agent_unlock();
}

static void watch_forks(void) {
    list_lock_find();
    KERNEL(mmap, &fork_guard, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    KERNEL(madvise, &fork_guard, PAGE, MADV_WIPEONFORK);
    fork_guard.mask = UINT32_MAX;
    watches_forks = true;
    pthread_atfork(process_before_fork, process_after_fork, process_in_child);
}

void process_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

static void watch_process(void) {
    process_watch_forks();
    interposers_resolve();
    executable_prepare();
    agent_file_prepare();
    shared_children_prepare();
    streams_watch();
    if (interposers_are_preloaded)
        on_exit(exiting, NULL);
    else
        was_attached = true;
}

bool process_join(const char *site) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    trace_stop();
    if (!session_open(site))
        return false;
    pthread_once(&once, watch_process);
    if (!interposers_are_preloaded)
        memory_locks_review();
    journal_count_io_in(NULL);
    journal_began();
    if (objects_are_out_of_reach)
        journal_lost_calls("may lack native calls, I/O and events: its list of libraries is locked for good, as it was "
                           "forked while another thread was using that list.");
    return true;
}

static void start_hooks(void) {
    bool is_selected = selects_this_job(NULL);
    if (is_selected) {
        trace_start(true);
        sql_start();
    }
    trace_muted++;
    runtimes_hook_at_launch(is_selected);
    trace_muted--;
}

__attribute__((constructor)) static void preloaded(void) {
    static bool done;
    if (done || !environ)
        return;
    done = true;
    int error = errno;
    const char *site = environment_hide();
    int64_t began_ns = site ? kernel_thread_cpu_ns(0) : 0;
    interposers_are_preloaded = site;
    if (site) {
        KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked_at_start, sizeof blocked_at_start);
        journal_watch_title(program_invocation_name);
    }
    if (site && !process_join(site))
        interposers_resolve();
    else if (site && (!(session.options & WITHOUT_HOOKS) || session.options & TRACK_HEAP))
        start_hooks();
    if (site)
        timers_start();
    if (site && session_is_open() && session.options & COUNT_SYSTEM_CALLS)
        svc_start();
    if (session_is_open())
        got_patch_unexported();
    detours_install_if_needed();
    allocators_start(false);
    sql_entries_start(false);
    resident_review(BEFORE_MAPPING, NULL);
    stats_count_set_up(began_ns);
    errno = error;
}

/* Every object's start-up code calls this function, if there is one, before the object's own constructors. It was meant
 * for gprof. It gives us each library, at the start or in dlopen, before any of its code has run. */
EXPORTED void __gmon_start__(void) {
    preloaded();
    tracers_patch_got();
    loads_review(true);
    RUNTIMES_CALL(loaded, false);
}

/* AddressSanitizer stops a program if any library is loaded ahead of its own. Ours leaves malloc alone. */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
