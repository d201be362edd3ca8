/* Recording locks and waits.
 *
 * A lock is first tried. If it is had at once, the time waited is exactly 0. */
#pragma once

#include <pthread.h>

#include "agent/events/tracer.h"
#include "runtimes/agent.h"

#define LOCK_KINDS (BIT(EVENT_LOCK) | BIT(EVENT_UNLOCK) | BIT(EVENT_WAIT))

struct waiting {
    struct event event;
    uint64_t since;
    struct _pthread_cleanup_buffer cleanup;
};

/* The two bracket a call that may block, in one frame. A cancellation or a longjmp ends the wait too. */
void waiting_begin(struct waiting *waiting, enum event_kind kind, const char *sort, const void *address);
/* A lock that was not had is recorded as a wait, with its error. */
void waiting_end(struct waiting *waiting, int error);
/* The result of a call that may block. `error` is worked out from it, as `result`. */
#define WAIT_FOR(kind, sort, address, call, error)                                                                     \
    ({                                                                                                                 \
        struct waiting waiting;                                                                                        \
        waiting_begin(&waiting, kind, sort, address);                                                                  \
        int result = call;                                                                                             \
        waiting_end(&waiting, error);                                                                                  \
        result;                                                                                                        \
    })

void locks_note(enum event_kind kind, const char *sort, const void *address);

/* The loader's calls for its own mutexes arrive at a detour too. */
void locks_ignore_loader(void);
/* ThreadSanitizer judges a try by other rules than a lock. */
bool locks_may_try(void);
/* Whether the C library would accept this deadline. It may refuse one even if the lock is free. */
bool locks_accept(clockid_t clock, const struct timespec *deadline);
