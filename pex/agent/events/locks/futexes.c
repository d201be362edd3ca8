/* The events of futexes. Taking a free one is not seen, so its holder is the thread that wakes its waiters. */
#include "agent/events/locks/futexes.h"

#include <linux/futex.h>
#include <stdlib.h>

#include "agent/core/text.h"
#include "agent/events/locks/locks.h"

enum { PARKED = 1, CONTENDED = 2, MOST_SURVEYED = 1 << 16, TRIES_WHILE_RUNNING = 3 };

static const char FUTEX[] = "futex";

/* In Rust's parking_lot each thread sleeps on a word of its own, and wakes the next once it has had its turn. The next
 * has waited all along, but was kept by this thread only from when that woke. */
static PER_THREAD uint64_t unparked_at;

static bool is_wait(long operation) {
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI;
}

static bool is_wake(long operation) {
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_UNLOCK_PI;
}

long futex_call(system_call_function *real, long word, long operation, long c, long d, long e, long f) {
    const void *address = (void *)word;
    if (word && is_wait(operation) && trace_wants(BIT(EVENT_WAIT))) {
        struct waiting waiting;
        waiting_begin(&waiting, &(struct lock_wait){EVENT_WAIT, FUTEX, address, .held_at = address});
        long result = real(SYS_futex, word, operation, c, d, e, f);
        waiting_end(&waiting, result >= 0 ? 0 : errno == EAGAIN ? DID_NOT_WAIT : errno);
        if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT && (uint32_t)c == PARKED && per_thread(unparked_at))
            *per_thread(unparked_at) = ticks();
        return result;
    }
    uint64_t held = word && is_wake(operation) ? holder_releases(address) : 0;
    if (held)
        held = clamp(ticks() - *per_thread_peek(unparked_at), 1, held);
    long result = real(SYS_futex, word, operation, c, d, e, f);
    holder_released(FUTEX, address, held);
    return result;
}

static bool read_of_thread(pid_t tid, const char *name, char *text, size_t size) {
    char path[64];
    append_text(append_number(append_text(path, "/proc/self/task/"), tid, 10), name);
    return kernel_read_file(path, text, size);
}

/* The thread that has let the agent in may still be on its way back to its wait. */
struct futex_wait futex_wait_of(pid_t tid) {
    static unsigned tries;
    static uint32_t tried_in;
    char text[256], *at = text;
    tries = tried_in == trace_generation ? tries : 0;
    tried_in = trace_generation;
    while (read_of_thread(tid, "/syscall", text, sizeof text) && *text == 'r' && tries++ < TRIES_WHILE_RUNNING)
        kernel_sleep_ms(1);
    uint64_t number = strtoull(at, &at, 10), word = strtoull(at, &at, 16), operation = strtoull(at, &at, 16);
    if ((number != SYS_futex && number != SYS_restart_syscall) || !is_wait(operation))
        return (struct futex_wait){0};
    return (struct futex_wait){word, operation, strtoull(at, &at, 16), number != SYS_futex};
}

/* The C library's mutex has its holder's id. */
static void survey_thread(pid_t tid) {
    char name[17];
    if (!read_of_thread(tid, "/comm", name, sizeof name) || !__builtin_memcmp(name, "pex ", 4))
        return;
    struct futex_wait wait = futex_wait_of(tid);
    const pthread_mutex_t *mutex = (void *)wait.word;
    if (!mutex || wait.is_restarted || !kernel_can_read(mutex, sizeof *mutex))
        return;
    pid_t owner = mutex->__data.__owner;
    bool is_mutex = (wait.operation & FUTEX_CMD_MASK) == FUTEX_WAIT && wait.value == CONTENDED && owner > 0 &&
                    KERNEL(tgkill, session.pid, owner, 0) == 0;
    if (is_mutex)
        waiting_found(tid, &(struct lock_wait){EVENT_LOCK, "mutex", mutex, mutex, .holder = owner}, NULL);
    else
        waiting_found(tid, &(struct lock_wait){EVENT_WAIT, FUTEX, .address = mutex}, NULL);
}

struct thread_list {
    size_t count;
    pid_t tids[MOST_SURVEYED];
};

static bool list_thread(const char *name, void *argument) {
    struct thread_list *list = argument;
    list->tids[list->count] = take_number(&name);
    list->count += list->tids[list->count] != 0;
    return list->count == MOST_SURVEYED;
}

/* From outside, a wait for an engine's own lock looks like any other. The runtime surveys such a job. */
void futexes_survey(void) {
    struct thread_list *list = trace_kinds & BIT(EVENT_HOLD) && !engine_locks ? lazy_pages(sizeof *list) : NULL;
    if (!list)
        return;
    kernel_read_names("/proc/self/task", list_thread, list);
    for (const pid_t *tid = list->tids; tid < list->tids + list->count; tid++)
        if (*tid != KERNEL(gettid))
            survey_thread(*tid);
    KERNEL(munmap, list, sizeof *list);
}
