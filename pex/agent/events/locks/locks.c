/* Recording locks and waits. */
#include "agent/events/locks/locks.h"

#include <errno.h>

/* What the C library uses for its own waits. Unlike pthread_cleanup_push, it is safe to longjmp past. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

static void record(struct waiting *waiting, int error) {
    if (error) {
        trace_cancel(waiting->event.kind);
        waiting->event.kind = EVENT_WAIT;
        waiting->event.value = KNOWN(error);
    }
    trace_end(&waiting->event, waiting->since);
}

static void abandon(void *waiting) {
    record(waiting, ECANCELED);
}

void waiting_begin(struct waiting *waiting, enum event_kind kind, const char *sort, const void *address) {
    waiting->event = (struct event){.kind = kind, .object = sort, .address = (uintptr_t)address};
    waiting->since = trace_begin(&waiting->event);
    _pthread_cleanup_push(&waiting->cleanup, abandon, waiting);
}

void waiting_end(struct waiting *waiting, int error) {
    _pthread_cleanup_pop(&waiting->cleanup, false);
    record(waiting, error);
}

void locks_note(enum event_kind kind, const char *sort, const void *address) {
    uint64_t waited = kind == EVENT_UNLOCK ? 0 : KNOWN(0);
    trace_event(&(struct event){.kind = kind, .object = sort, .address = (uintptr_t)address, .ticks = waited}, 0);
}

bool locks_may_try(void) {
    extern void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));
    return !thread_sanitizer;
}

bool locks_accept(clockid_t clock, const struct timespec *deadline) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           (uint64_t)deadline->tv_nsec < 1000000000;
}
