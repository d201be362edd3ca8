/* Entering a session in a process that is already running. */
#include "agent/attach/attach.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/calls/requests/requests.h"
#include "agent/calls/stats.h"
#include "agent/core/area.h"
#include "agent/core/background.h"
#include "agent/core/journal.h"
#include "agent/events/locks/futexes.h"
#include "agent/heap/heap.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/got.h"
#include "agent/process.h"
#include "agent/sql/visit.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/heap/allocators/allocators.h"
#include "runtimes/native/agent/sql_entries.h"

enum { TRIES_FOR_STRAGGLERS = 10 };

/* A child that is forked in the middle of an attach is in the session, but may lack hooks. It is attached again. */
static pid_t half_attached_in;

static pid_t attaching_in; /* Two sessions may come at once. A forked child finds its parent here, and goes on. */

bool attach_is_under_way(void) {
    return attaching_in == KERNEL(getpid);
}

/* A session whose site was deleted can never be stopped, and must not hold the job for ever. */
static bool is_in_session(void) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, "control");
    bool is_half_attached = half_attached_in && half_attached_in != KERNEL(getpid);
    return session_is_open() && !is_half_attached && kernel_access(path, F_OK) == 0;
}

/* An idle job has not noticed yet that its last session ended. On a crowded machine a busy one may still be leaving. */
static void finish_last_session(void) {
    runtimes_unhook_lock_free();
    for (int tries = 1; !threads_quiesce() && tries < TRIES_FOR_STRAGGLERS;)
        tries++;
}

enum attach_outcome attach(const char *site) {
    if (is_in_session())
        return strcmp(site, session.site) ? ATTACH_BUSY : ATTACH_DONE;
    process_watch_forks();
    if (!interposers_are_preloaded)
        got_start_patching();
    finish_last_session();
    int tokens[MOST_RUNTIMES];
    for (size_t at = 0; runtimes[at]; at++)
        tokens[at] = runtimes[at]->lock ? runtimes[at]->lock() : NOT_LOCKED;
    enum attach_outcome outcome = is_in_session() ? ATTACH_BUSY : ATTACH_DONE;
    bool is_first = outcome == ATTACH_DONE;
    if (is_first) {
        half_attached_in = KERNEL(getpid);
        bool is_managed = false;
        for (size_t at = 0; runtimes[at]; at++)
            if (tokens[at] != NOT_LOCKED) {
                runtimes[at]->unhook();
                is_managed = true;
            }
        if (!is_managed)
            stats_end();
    }
    if (outcome == ATTACH_DONE && !process_join(site))
        outcome = ATTACH_NO_SITE;
    if (outcome == ATTACH_DONE) {
        requests_expect_earlier();
        heap_awaits_engine = true;
        trace_start(false);
        sql_start();
        detours_install();
    }
    for (size_t at = 0; runtimes[at]; at++) {
        const struct runtime *runtime = runtimes[at];
        bool is_locked = tokens[at] != NOT_LOCKED;
        if (outcome == ATTACH_DONE && (is_locked || !runtime->lock) && (!runtime->detect || runtime->detect()))
            runtime->hook(true);
        if (is_locked)
            runtime->unlock(tokens[at]);
    }
    if (outcome == ATTACH_DONE) {
        allocators_start(true);
        heap_awaits_engine = false;
        sql_entries_start(true);
        futexes_survey();
    }
    if (is_first)
        half_attached_in = 0;
    return outcome;
}

/* Runs on a thread of its own, which can wait as long as it must for a runtime's lock, and has no events up to its end.
 */
EXPORTED enum attach_outcome pex_attach(const char *site, struct thread_start *start) {
    background_name_thread();
    trace_muted++;
    pid_t pid = KERNEL(getpid);
    while (__atomic_exchange_n(&attaching_in, pid, __ATOMIC_ACQUIRE) == pid)
        kernel_sleep_ms(1);
    process_watch_forks();
    background_adopt(start);
    enum attach_outcome outcome = attach(site);
    if (outcome == ATTACH_DONE) {
        stats_count_set_up(0);
        journal_joined(clamp(area_is_mapped() ? area->set_up_ns : 0, kernel_thread_cpu_ns(0), INT64_MAX));
    }
    __atomic_store_n(&attaching_in, 0, __ATOMIC_RELEASE);
    return outcome;
}
