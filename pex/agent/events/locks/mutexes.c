/* Tracers for mutexes and conditions. Of a runtime engine's own, only the waits on conditions are recorded. */
#include <errno.h>

#include "agent/events/locks/locks.h"
#include "agent/loader/objects.h"

enum { ROBUST_OR_PRIORITY = 16 | 32 | 64 };

static const char MUTEX[] = "mutex";

static struct dl_phdr_info loader;

static int find_loader(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object_export(object, "_rtld_global"))
        loader = *object;
    return loader.dlpi_phnum;
}

void locks_ignore_loader(void) {
    objects_walk(find_loader, NULL);
}

static bool is_programs(const void *caller) {
    return !engine_locks_at(caller) && !(loader.dlpi_phnum && object_holds(&loader, caller));
}

#define IS_WANTED (trace_wants(LOCK_KINDS) && is_programs(__builtin_return_address(0)))

/* A robust mutex whose owner has died is had all the same. */
static int failure(int result) {
    return result == EOWNERDEAD ? 0 : result;
}

TRACER(LOCK_KINDS, int, pthread_mutex_trylock, (pthread_mutex_t * mutex)) {
    int result = UNTRACED(pthread_mutex_trylock)(mutex);
    if (!failure(result) && IS_WANTED)
        locks_note(EVENT_LOCK, MUTEX, mutex);
    return result;
}

/* A try can leave a robust mutex in another state than a lock would, so such a one is timed even if it is free. */
static bool is_had_at_once(pthread_mutex_t *mutex) {
    if (mutex->__data.__kind & ROBUST_OR_PRIORITY || !locks_may_try() || UNTRACED(pthread_mutex_trylock)(mutex))
        return false;
    locks_note(EVENT_LOCK, MUTEX, mutex);
    return true;
}

#define LOCKER(name, parameters, is_valid, ...)                                                                        \
    TRACER(LOCK_KINDS, int, name, parameters) {                                                                        \
        if (!IS_WANTED)                                                                                                \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        if (is_valid && is_had_at_once(mutex))                                                                         \
            return 0;                                                                                                  \
        return WAIT_FOR(EVENT_LOCK, MUTEX, mutex, UNTRACED(name)(__VA_ARGS__), failure(result));                       \
    }

LOCKER(pthread_mutex_lock, (pthread_mutex_t * mutex), true, mutex)
LOCKER(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *deadline), true, mutex, deadline)
LOCKER(pthread_mutex_clocklock, (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *deadline),
       locks_accept(clock, deadline), mutex, clock, deadline)

/* The clock is read first, so that the unlock comes before the next owner's lock. */
TRACER(LOCK_KINDS, int, pthread_mutex_unlock, (pthread_mutex_t * mutex)) {
    uint64_t time = IS_WANTED ? ticks() : 0;
    int result = UNTRACED(pthread_mutex_unlock)(mutex);
    if (time && result == 0 && trace_wants(BIT(EVENT_UNLOCK)))
        trace_block(EVENT_UNLOCK, MUTEX, mutex, 0, time);
    return result;
}

/* A thread that wants an engine's lock wakes at intervals to ask for it. Those timeouts are no failures. */
#define WAITER(name, parameters, ...)                                                                                  \
    TRACER(BIT(EVENT_WAIT), int, name, parameters) {                                                                   \
        if (!trace_wants(BIT(EVENT_WAIT)))                                                                             \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        const struct engine_locks *engine = engine_locks_at(__builtin_return_address(0));                              \
        return WAIT_FOR(EVENT_WAIT, engine ? engine->condition_name : "condition", engine ? (void *)mutex : condition, \
                        UNTRACED(name)(__VA_ARGS__), engine ? 0 : failure(result));                                    \
    }

WAITER(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), condition, mutex)
WAITER(pthread_cond_timedwait, (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *deadline),
       condition, mutex, deadline)
WAITER(pthread_cond_clockwait,
       (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline),
       condition, mutex, clock, deadline)
