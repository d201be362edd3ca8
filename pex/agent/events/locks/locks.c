/* Recording locks and waits. */
#include "agent/events/locks/locks.h"

#include <errno.h>

/* What the C library uses for its own waits. Unlike pthread_cleanup_push, it is safe to longjmp past. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

static void record(struct waiting *waiting, int error) {
    if (waiting->held_at)
        waiter_leaves(waiting->held_at, error && error != DID_NOT_WAIT);
    if (error > 0 || error == DID_NOT_WAIT)
        trace_cancel(waiting->event.kind);
    if (error > 0) {
        waiting->event.kind = EVENT_WAIT;
        waiting->event.value = KNOWN(error);
    }
    if (error != DID_NOT_WAIT)
        trace_end(&waiting->event, waiting->since);
}

static void abandon(void *waiting) {
    record(waiting, ECANCELED);
}

static struct event event_of(const struct lock_wait *wait, char text[static LOCK_TEXT_SIZE]) {
    if (!wait->is_nameless)
        lock_describe(text, wait->sort, wait->address, wait->is_idle);
    return (struct event){wait->kind, .object = wait->is_nameless ? wait->sort : text,
                          .address = (uintptr_t)wait->address};
}

static union lock_holder holder_of(const struct lock_wait *wait, union lock_holder followed) {
    return wait->holder && wait->holder != followed.tid ? (union lock_holder){.tid = wait->holder} : followed;
}

/* The thread counts as a waiter while it looks for the name, as the lock may be released meanwhile. */
void waiting_begin(struct waiting *waiting, const struct lock_wait *wait) {
    waiting->held_at = holders_are_followed() ? wait->held_at : NULL;
    union lock_holder holder = waiting->held_at ? waiter_arrives(wait->held_at) : (union lock_holder){0};
    waiting->event = event_of(wait, waiting->text);
    waiting->since = trace_begin_wait(&waiting->event, holder_of(wait, holder));
    _pthread_cleanup_push(&waiting->cleanup, abandon, waiting);
}

void waiting_found(pid_t tid, const struct lock_wait *wait, const uint16_t *lines) {
    char text[LOCK_TEXT_SIZE];
    struct event event = event_of(wait, text);
    union lock_holder holder = wait->held_at ? lock_record_of(wait->held_at)->holder : (union lock_holder){0};
    if (trace_kinds & BIT(event.kind) && trace_note_found(tid, &event, holder_of(wait, holder), lines))
        found_wait_add(tid, &event, wait->held_at);
}

void waiting_end(struct waiting *waiting, int error) {
    _pthread_cleanup_pop(&waiting->cleanup, false);
    record(waiting, error);
}

void locks_note(enum event_kind kind, const char *sort, const void *address) {
    uint64_t waited = kind == EVENT_UNLOCK ? 0 : KNOWN(0);
    if (kind == EVENT_UNLOCK || free_locks_are_events())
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
