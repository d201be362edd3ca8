/* The session that this job is in: where its site is, and what the runner has ordered. */
#pragma once

#include <time.h>

#include "agent/core/files.h"
#include "arch/cpu.h"

enum { SITE_PATH_SIZE = 512 };

/* Always at the same address, so that a hook can read it at any time. With no session it is all zeros. */
SHARED union control_pages {
    volatile struct control control;
    char bytes[CONTROL_SIZE];
} control_pages;
#define control (control_pages.control)

SHARED struct session {
    /* Where this job's files go: another user's site once it has become that user. */
    const char *volatile site;
    uid_t site_user; /* The effective user that may create files there. */
    uint32_t options;
    uint64_t tick_rate;
    pid_t pid; /* A vfork child shares our memory: it finds that this is not its own. */
    /* `job_pid` and `born` name the job in all that it writes. In another PID namespace the pid is the one that the
     * runner sees.
     */
    pid_t job_pid;
    uint64_t born;
    uint32_t pid_namespace; /* As in a journal entry. */
} session;

/* All ones, and 0 in a child that has not yet noticed that it is one: the kernel wipes this page at each fork, however
 * that was made. */
SHARED union fork_guard {
    volatile uint32_t mask;
    char bytes[PAGE];
} fork_guard;

/* Joins the session at this site. Fails if it has ended, or belongs to another release. */
bool session_open(const char *site);
void session_close(void);
/* In the parent, under the lock. */
void session_before_fork(void);
void session_after_fork(void);
/* Learns which process this is, in a forked child. */
void session_forked(void);

/* `with_file` for a file of the site. It is opened through the runner if this process cannot reach it. */
long session_with_file(const char *name, int flags, file_user *use, void *argument);

/* The path of a file in the site. */
void session_path(char path[static SITE_PATH_SIZE + 64], const char *name);

static inline bool session_is_collecting(void) {
    return control.state == COLLECTING;
}

static inline bool session_is_open(void) {
    uint32_t state = control.state;
    return state == COLLECTING || state == SUSPENDED;
}

static inline void session_report(enum trouble trouble) {
    if (!(control.trouble & trouble))
        __atomic_or_fetch(&control.trouble, trouble, __ATOMIC_RELAXED);
}

uint64_t monotonic_ns(void);

/* The session's clock, the same in every job. */
HOT uint64_t ticks(void) {
    return likely(session.options & USE_CYCLE_COUNTER) ? cpu_cycles() : monotonic_ns();
}

static inline int64_t ticks_of_ns(int64_t ns) {
    return (__int128)ns * session.tick_rate >> 32;
}
