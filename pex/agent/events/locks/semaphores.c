/* Tracers for semaphores. An engine's locks wait on them too, and for those only real waits are recorded. */
#include <errno.h>
#include <semaphore.h>

#include "agent/events/locks/locks.h"

static const char SEMAPHORE[] = "semaphore";

TRACER(BIT(EVENT_WAIT), int, sem_trywait, (sem_t * semaphore)) {
    int result = UNTRACED(sem_trywait)(semaphore);
    if (result == 0 && !engine_locks_at(tracer_caller(semaphore)))
        locks_note(EVENT_WAIT, SEMAPHORE, semaphore);
    return result;
}

static bool is_had_at_once(sem_t *semaphore, bool is_engines) {
    int error = errno;
    bool is_had = locks_may_try() && UNTRACED(sem_trywait)(semaphore) == 0;
    errno = error;
    if (is_had && !is_engines)
        locks_note(EVENT_WAIT, SEMAPHORE, semaphore);
    return is_had;
}

#define WAITER(name, parameters, is_valid, heeds_cancellation_at_once, ...)                                            \
    TRACER(BIT(EVENT_WAIT), int, name, parameters) {                                                                   \
        if (!trace_wants(BIT(EVENT_WAIT)) || !(is_valid))                                                              \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        const struct engine_locks *engine = engine_locks_at(tracer_caller(semaphore));                                 \
        if (heeds_cancellation_at_once)                                                                                \
            pthread_testcancel();                                                                                      \
        if (is_had_at_once(semaphore, engine))                                                                         \
            return 0;                                                                                                  \
        struct lock_wait wait = {EVENT_WAIT, SEMAPHORE, semaphore, .held_at = semaphore};                              \
        if (engine)                                                                                                    \
            engine->describe_wait(semaphore, &wait);                                                                   \
        return WAIT_FOR(UNTRACED(name)(__VA_ARGS__), result ? errno : 0, wait);                                        \
    }

WAITER(sem_wait, (sem_t * semaphore), true, true, semaphore)
WAITER(sem_timedwait, (sem_t * semaphore, const struct timespec *deadline), locks_accept(CLOCK_REALTIME, deadline),
       true, semaphore, deadline)
WAITER(sem_clockwait, (sem_t * semaphore, clockid_t clock, const struct timespec *deadline),
       locks_accept(clock, deadline), false, semaphore, clock, deadline)

/* A semaphore may serve as a lock, which the thread that posts has held. */
TRACER(BIT(EVENT_HOLD), int, sem_post, (sem_t * semaphore)) {
    uint64_t held = engine_locks_at(tracer_caller(semaphore)) ? 0 : holder_releases(semaphore);
    int result = UNTRACED(sem_post)(semaphore);
    holder_released(SEMAPHORE, semaphore, held);
    return result;
}
