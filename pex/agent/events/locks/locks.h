/* Recording locks and waits.
 *
 * A lock is first tried. If it is had at once, the time waited is exactly 0. */
#pragma once

#include <pthread.h>

#include "agent/events/locks/holders.h"
#include "agent/events/locks/names.h"
#include "agent/events/tracer.h"
#include "runtimes/agent.h"

struct lock_wait {
    enum event_kind kind;
    const char *sort;
    const void *address;
    const void *held_at; /* The address under which its holders are followed, or NULL if it has none. */
    bool is_idle;        /* The thread waits for news, and not for its turn. */
    bool is_nameless;    /* The sort says all. */
    pid_t holder;        /* If the lock itself tells. */
};

struct waiting {
    struct event event;
    uint64_t since;
    const void *held_at;
    struct _pthread_cleanup_buffer cleanup;
    char text[LOCK_TEXT_SIZE];
};

enum { DID_NOT_WAIT = -1, WILL_ASK_AGAIN = -2 };

/* The two bracket a call that may block, in one frame. A cancellation or a longjmp ends the wait too. */
void waiting_begin(struct waiting *waiting, const struct lock_wait *wait);
/* A lock that was not had is recorded as a wait, with its error. DID_NOT_WAIT is no event, and WILL_ASK_AGAIN no error.
 */
void waiting_end(struct waiting *waiting, int error);
/* The result of a call that may block. `error` is worked out from it, as `result`. The rest is a `struct lock_wait`. */
#define WAIT_FOR(call, error, ...)                                                                                     \
    ({                                                                                                                 \
        struct waiting waiting;                                                                                        \
        waiting_begin(&waiting, &__VA_ARGS__);                                                                         \
        int result = call;                                                                                             \
        waiting_end(&waiting, error);                                                                                  \
        result;                                                                                                        \
    })
/* Another thread was in this wait before the agent came. `lines` are those of its innermost frames, or NULL. */
void waiting_found(pid_t tid, const struct lock_wait *wait, const uint16_t *lines);

/* Whether a lock that is had at once is an event. */
HOT bool free_locks_are_events(void) {
    return trace_kinds & BIT(FREE_LOCKS_BIT);
}

/* The event of a lock that was had at once or released, if such are wanted. */
void locks_note(enum event_kind kind, const char *sort, const void *address);

/* The loader's calls for its own mutexes arrive at a detour too. */
void locks_ignore_loader(void);
/* ThreadSanitizer judges a try by other rules than a lock. */
bool locks_may_try(void);
/* Whether the C library would accept this deadline. It may refuse one even if the lock is free. */
bool locks_accept(clockid_t clock, const struct timespec *deadline);
