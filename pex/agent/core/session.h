/* The session that this job is in: where its site is, and what the runner has ordered. */
#pragma once

#include <time.h>

#include "core/kernel.h"

enum { SITE_PATH_SIZE = 512 };

/* Always at the same address, so that a hook can read it at any time. With no session it is all zeros. */
SHARED union control_pages {
    volatile struct control control;
    char bytes[CONTROL_SIZE];
} control_pages;
#define control (control_pages.control)

SHARED struct session {
    char site[SITE_PATH_SIZE];
    uint32_t options;
    uint64_t tick_rate;
    pid_t pid; /* A vfork child shares our memory: it finds that this is not its own. */
    uint64_t born;
} session;

/* Joins the session at this site. Fails if it has ended, or belongs to another release. */
bool session_open(const char *site);
void session_close(void);
/* Learns which process this is; again after a fork. */
void session_identify(void);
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
    return likely(session.options & USE_CYCLE_COUNTER) ? __builtin_ia32_rdtsc() : monotonic_ns();
}

static inline int64_t ticks_of_ns(int64_t ns) {
    return (__int128)ns * session.tick_rate >> 32;
}
