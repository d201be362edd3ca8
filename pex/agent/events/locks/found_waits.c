/* The waits that threads were already in when the agent came. */
#include "agent/events/locks/found_waits.h"

#include <string.h>

#include "agent/calls/time/clock.h"
#include "agent/events/locks/holders.h"
#include "agent/events/locks/names.h"

enum { MOST_FOUND = 1 << 16 };

static struct found_wait {
    pid_t tid; /* 0 once it has ended. */
    struct event event;
    const void *held_at;
    uint64_t since;
    int64_t cpu_ns;
    char text[LOCK_TEXT_SIZE];
} * waits;
static uint32_t count;
static uint64_t latest_since;
uint32_t found_waits_left;

void found_wait_add(pid_t tid, const struct event *event, const void *held_at) {
    if (count == MOST_FOUND || !(waits = waits ?: lazy_pages(MOST_FOUND * sizeof *waits)))
        return;
    struct found_wait *wait = &waits[count];
    *wait = (struct found_wait){tid, *event, held_at, ticks(), kernel_thread_cpu_ns(tid), ""};
    wait->event.object = strcpy(wait->text, event->object);
    if (held_at)
        waiter_arrives(held_at);
    __atomic_add_fetch(&count, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&latest_since, wait->since, __ATOMIC_RELEASE);
    __atomic_add_fetch(&found_waits_left, 1, __ATOMIC_RELEASE);
}

static void record(struct found_wait *wait) {
    pid_t tid = __atomic_exchange_n(&wait->tid, 0, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&found_waits_left, 1, __ATOMIC_RELAXED);
    if (wait->held_at)
        waiter_leaves(wait->held_at, false);
    int64_t passed = ticks() - wait->since, used = ticks_of_ns(kernel_thread_cpu_ns(tid) - wait->cpu_ns);
    uint64_t waited = clamp(passed - used, 0, passed);
    wait->event.ticks = KNOWN(waited);
    struct thread *thread = trace_kinds && session_is_collecting() ? thread_claim() : NULL;
    if (thread)
        own_add(thread, &wait->event, trace_cause(thread), wait->since + waited);
}

void found_wait_record(void) {
    static PER_THREAD uint64_t looked_at;
    uint64_t latest = __atomic_load_n(&latest_since, __ATOMIC_ACQUIRE), *own;
    if (*per_thread_peek(looked_at) == latest || !(own = per_thread(looked_at)) || !session_is_open())
        return;
    *own = latest;
    pid_t tid = KERNEL(gettid);
    for (struct found_wait *wait = waits; wait < waits + __atomic_load_n(&count, __ATOMIC_ACQUIRE); wait++)
        if (wait->tid == tid)
            record(wait);
}

void found_waits_forget(void) {
    found_waits_left = count = 0;
}

void found_waits_unmap(void) {
    if (waits)
        KERNEL(munmap, waits, MOST_FOUND * sizeof *waits);
    waits = NULL;
}
