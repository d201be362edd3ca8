/* Entering a session in a process that is already running. */
#include "agent/attach/attach.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/calls/stats.h"
#include "agent/core/background.h"
#include "agent/core/journal.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/got.h"
#include "agent/process.h"
#include "runtimes/native/agent/choice.h"
#include "runtimes/native/agent/native.h"
#include "runtimes/python/agent/stacks.h"

enum { START_UP_PATIENCE_MS = 5000, TRIES_FOR_STRAGGLERS = 10 };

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

static bool python_is_ready(void) {
    if (!python_load_api())
        return false;
    for (int waited = 0; !py.Py_IsInitialized() && waited < START_UP_PATIENCE_MS; waited++)
        kernel_sleep_ms(1);
    return py.Py_IsInitialized();
}

/* An idle job has not noticed yet that its last session ended. On a crowded machine a busy one may still be leaving. */
static void finish_last_session(void) {
    native_stop();
    for (int tries = 1; !threads_turn_away() && tries < TRIES_FOR_STRAGGLERS;)
        tries++;
}

static enum attach_outcome attach(const char *site) {
    if (is_in_session())
        return strcmp(site, session.site) ? ATTACH_BUSY : ATTACH_DONE;
    process_watch_forks();
    if (!interposers_are_preloaded)
        got_start_patching();
    finish_last_session();
    bool is_python = python_is_ready();
    int gil = is_python ? py.PyGILState_Ensure() : 0;
    enum attach_outcome outcome = is_in_session() ? ATTACH_BUSY : ATTACH_DONE;
    bool is_first = outcome == ATTACH_DONE;
    if (is_first) {
        half_attached_in = KERNEL(getpid);
        is_python ? python_stop() : stats_end();
    }
    if (outcome == ATTACH_DONE && !process_join(site))
        outcome = ATTACH_NO_SITE;
    if (outcome == ATTACH_DONE) {
        trace_start();
        detours_install();
    }
    if (outcome == ATTACH_DONE && is_python && !chooses_interpreter())
        python_start();
    if (is_python)
        py.PyGILState_Release(gil);
    if (outcome == ATTACH_DONE)
        native_start(true);
    if (is_first)
        half_attached_in = 0;
    return outcome;
}

/* Runs on a thread of its own, which can wait as long as it must for the GIL, and has no events up to its end. */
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
        journal_joined();
    }
    __atomic_store_n(&attaching_in, 0, __ATOMIC_RELEASE);
    return outcome;
}

/* For pex.collect, which calls it and the next with the GIL held. The block's own frame becomes the thread's root. */
EXPORTED enum attach_outcome pex_begin_block(const char *site) {
    trace_muted++;
    enum attach_outcome outcome = attach(site);
    if (outcome == ATTACH_DONE && area_is_mapped())
        stacks_start_block();
    trace_muted--;
    return outcome;
}

EXPORTED void pex_end_block(void) {
    python_close();
}
