/* Tracers for mutexes and conditions. Of a runtime engine's own, only the waits on conditions are recorded. */
#include <errno.h>

#include "agent/events/locks/locks.h"
#include "agent/loader/objects.h"

enum { KIND_MASK = 3, ROBUST_OR_PRIORITY = 16 | 32 | 64 };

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

HOT bool is_programs(const void *caller) {
    return !engine_locks_at(caller) && !(loader.dlpi_phnum && object_holds(&loader, caller));
}

/* Whether the thread's events are wanted is asked later, and only if there is one. */
#define IS_WANTED (trace_kinds & LOCK_KINDS && !trace_muted && is_programs(tracer_caller(mutex)))

/* A robust mutex whose owner has died is had all the same. */
static int failure(int result) {
    return result == EOWNERDEAD ? 0 : result;
}

HOT bool is_held_again(const pthread_mutex_t *mutex) {
    return (mutex->__data.__kind & KIND_MASK) == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count > 1;
}

HOT void note_taken(pthread_mutex_t *mutex, bool was_free) {
    if (!is_held_again(mutex))
        holder_takes(mutex);
    if (was_free && free_locks_are_events())
        locks_note(EVENT_LOCK, MUTEX, mutex);
}

TRACER(LOCK_KINDS, int, pthread_mutex_trylock, (pthread_mutex_t * mutex)) {
    int result = UNTRACED(pthread_mutex_trylock)(mutex);
    if (!failure(result) && IS_WANTED)
        note_taken(mutex, true);
    return result;
}

/* A try can leave a robust mutex in another state than a lock would, so for such a one a look has to do. */
HOT bool may_try(const pthread_mutex_t *mutex) {
    return !(mutex->__data.__kind & ROBUST_OR_PRIORITY) && locks_may_try();
}

#define LOCKER(name, parameters, is_valid, ...)                                                                        \
    TRACER(LOCK_KINDS, int, name, parameters) {                                                                        \
        if (!IS_WANTED)                                                                                                \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        if (is_valid && may_try(mutex) && UNTRACED(pthread_mutex_trylock)(mutex) == 0) {                               \
            note_taken(mutex, true);                                                                                   \
            return 0;                                                                                                  \
        }                                                                                                              \
        bool looks_free = is_valid && !may_try(mutex) && !mutex->__data.__owner;                                       \
        struct lock_wait wait = {EVENT_LOCK, MUTEX, mutex, .held_at = mutex, .holder = mutex->__data.__owner};         \
        int outcome = looks_free || !trace_admits_thread()                                                             \
                          ? UNTRACED(name)(__VA_ARGS__)                                                                \
                          : WAIT_FOR(UNTRACED(name)(__VA_ARGS__), failure(result), wait);                              \
        if (!failure(outcome))                                                                                         \
            note_taken(mutex, looks_free);                                                                             \
        return outcome;                                                                                                \
    }

LOCKER(pthread_mutex_lock, (pthread_mutex_t * mutex), true, mutex)
LOCKER(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *deadline), true, mutex, deadline)
LOCKER(pthread_mutex_clocklock, (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *deadline),
       locks_accept(clock, deadline), mutex, clock, deadline)

/* The clock is read first, so that the unlock comes before the next owner's lock. */
TRACER(LOCK_KINDS, int, pthread_mutex_unlock, (pthread_mutex_t * mutex)) {
    if (!IS_WANTED)
        return UNTRACED(pthread_mutex_unlock)(mutex);
    uint64_t time = trace_wants(BIT(EVENT_UNLOCK)) ? ticks() : 0,
             held = is_held_again(mutex) ? 0 : holder_releases(mutex);
    int result = UNTRACED(pthread_mutex_unlock)(mutex);
    if (time && result == 0 && trace_wants(BIT(EVENT_UNLOCK)))
        trace_block(EVENT_UNLOCK, MUTEX, mutex, 0, time);
    holder_released(MUTEX, mutex, held);
    return result;
}

/* A wait on a condition releases the mutex and takes it again.
 *
 * A thread that wants an engine's lock wakes at intervals to ask for it. Those timeouts are no failures. A wait with no
 * timeout is that of a thread which has given the lock up, for another to take it. */
#define WAITER(name, parameters, is_timed, ...)                                                                        \
    TRACER(BIT(EVENT_WAIT) | BIT(EVENT_HOLD), int, name, parameters) {                                                 \
        if (!trace_wants(BIT(EVENT_WAIT) | BIT(EVENT_HOLD)))                                                           \
            return UNTRACED(name)(__VA_ARGS__);                                                                        \
        const struct engine_locks *engine = engine_locks_at(tracer_caller(condition));                                 \
        struct lock_wait wait = {EVENT_WAIT, "condition", condition, .is_idle = true};                                 \
        if (engine)                                                                                                    \
            wait = (struct lock_wait){EVENT_WAIT, engine->condition_name, mutex,                                       \
                                      .held_at = is_timed ? condition : NULL, .is_nameless = true};                    \
        else                                                                                                           \
            holder_released(MUTEX, mutex, holder_releases(mutex));                                                     \
        int outcome =                                                                                                  \
            WAIT_FOR(UNTRACED(name)(__VA_ARGS__), engine && result ? WILL_ASK_AGAIN : failure(result), wait);          \
        if (!engine || (is_timed && !outcome))                                                                         \
            holder_takes(engine ? (void *)condition : mutex);                                                          \
        return outcome;                                                                                                \
    }

WAITER(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), false, condition, mutex)
WAITER(pthread_cond_timedwait, (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *deadline),
       true, condition, mutex, deadline)
WAITER(pthread_cond_clockwait,
       (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline), true,
       condition, mutex, clock, deadline)

/* This is how an engine's lock is released. */
TRACER(BIT(EVENT_HOLD), int, pthread_cond_signal, (pthread_cond_t * condition)) {
    const struct engine_locks *engine = engine_locks_at(tracer_caller(condition));
    if (!engine)
        return UNTRACED(pthread_cond_signal)(condition);
    uint64_t held = holder_releases(condition);
    int result = UNTRACED(pthread_cond_signal)(condition);
    holder_released(engine->condition_name, condition, held);
    return result;
}
