/* Tracers for read-write locks. */
#include "agent/events/locks/locks.h"

static const char RWLOCK[] = "rwlock";

#define LOCKER(name, try, parameters, is_valid, ...)                                                                   \
    TRACER(LOCK_KINDS, int, name, parameters) {                                                                        \
        if (!trace_wants(LOCK_KINDS))                                                                                  \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        if (is_valid && locks_may_try() && traced_##try(lock) == 0)                                                    \
            return 0;                                                                                                  \
        int outcome = WAIT_FOR(UNTRACED(name)(__VA_ARGS__), result,                                                    \
                               (struct lock_wait){EVENT_LOCK, RWLOCK, lock, .held_at = lock});                         \
        if (outcome == 0)                                                                                              \
            holder_takes(lock);                                                                                        \
        return outcome;                                                                                                \
    }

#define LOCKERS(use)                                                                                                   \
    TRACER(LOCK_KINDS, int, pthread_rwlock_try##use, (pthread_rwlock_t * lock)) {                                      \
        int result = UNTRACED(pthread_rwlock_try##use)(lock);                                                          \
        if (result == 0) {                                                                                             \
            holder_takes(lock);                                                                                        \
            locks_note(EVENT_LOCK, RWLOCK, lock);                                                                      \
        }                                                                                                              \
        return result;                                                                                                 \
    }                                                                                                                  \
    LOCKER(pthread_rwlock_##use, pthread_rwlock_try##use, (pthread_rwlock_t * lock), true, lock)                       \
    LOCKER(pthread_rwlock_timed##use, pthread_rwlock_try##use,                                                         \
           (pthread_rwlock_t * lock, const struct timespec *deadline), locks_accept(CLOCK_REALTIME, deadline), lock,   \
           deadline)                                                                                                   \
    LOCKER(pthread_rwlock_clock##use, pthread_rwlock_try##use,                                                         \
           (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *deadline), locks_accept(clock, deadline), \
           lock, clock, deadline)

LOCKERS(rdlock)
LOCKERS(wrlock)

TRACER(LOCK_KINDS, int, pthread_rwlock_unlock, (pthread_rwlock_t * lock)) {
    locks_note(EVENT_UNLOCK, RWLOCK, lock);
    uint64_t held = holder_releases(lock);
    int result = UNTRACED(pthread_rwlock_unlock)(lock);
    holder_released(RWLOCK, lock, held);
    return result;
}
