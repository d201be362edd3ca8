/* Tracers that note where locks are made. A lock that is destroyed leaves its name to no other. */
#include <semaphore.h>

#include "agent/events/locks/locks.h"

/* An engine makes a semaphore for each wait. */
static void note(const void *lock, const void *caller, bool is_made) {
    if (!holders_are_followed() || engine_locks_at(caller))
        return;
    const struct frame *frame = is_made && trace_admits_thread() ? trace_cause(this_thread) : NULL;
    lock_record_renew(lock, frame && frame->origin != FROM_MANAGED ? frame->procedure : NULL, 0);
}

#define LIFETIME(prefix, type, parameters, ...)                                                                        \
    TRACER(BIT(EVENT_HOLD), int, prefix##_init, parameters) {                                                          \
        note(lock, tracer_caller(lock), true);                                                                         \
        return UNTRACED(prefix##_init)(lock, __VA_ARGS__);                                                             \
    }                                                                                                                  \
    TRACER(BIT(EVENT_HOLD), int, prefix##_destroy, (type * lock)) {                                                    \
        note(lock, tracer_caller(lock), false);                                                                        \
        return UNTRACED(prefix##_destroy)(lock);                                                                       \
    }

LIFETIME(pthread_mutex, pthread_mutex_t, (pthread_mutex_t * lock, const void *attributes), attributes)
LIFETIME(pthread_rwlock, pthread_rwlock_t, (pthread_rwlock_t * lock, const void *attributes), attributes)
LIFETIME(pthread_cond, pthread_cond_t, (pthread_cond_t * lock, const void *attributes), attributes)
LIFETIME(sem, sem_t, (sem_t * lock, int is_shared, unsigned value), is_shared, value)
