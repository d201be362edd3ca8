/* The start of a thread, for the timers and for a trace. */
#include <linux/futex.h>
#include <pthread.h>

#include "agent/calls/thread.h"
#include "agent/events/process/signals.h"
#include "agent/events/trace.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/io/child_io.h"
#include "agent/timer/timer.h"

struct start {
    void *(*work)(void *);
    void *argument;
    uint32_t is_held; /* Until its maker has learnt its id, which is gone once it has ended. */
};

/* The last call is a jump, so the thread's stack is as it would have been. */
static void *begin_thread(void *page) {
    struct start *start = page;
    while (__atomic_load_n(&start->is_held, __ATOMIC_ACQUIRE))
        KERNEL(futex, &start->is_held, FUTEX_WAIT_PRIVATE, true);
    void *(*work)(void *) = start->work, *argument = start->argument;
    KERNEL(munmap, page, PAGE);
    timers_begin_thread();
    if (trace_kinds & BIT(EVENT_EXIT))
        thread_claim(); /* Only a claimed thread's end is noticed. */
    return work(argument);
}

static void record_start(pthread_t thread, uint64_t since) {
    pid_t tid = kernel_tid_of(thread);
    trace_end(&(struct event){.kind = EVENT_FORK, .object = "thread", .value = tid ? KNOWN(tid) : 0}, since);
}

INTERPOSER_BELOW(DETOUR_OUTER_CALLS, int, pthread_create,
                 (pthread_t * thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument),
                 (thread, attributes, work, argument)) {
    signals_expect_thread();
    child_io_expect_thread();
    bool is_traced = trace_wants(BIT(EVENT_FORK));
    bool is_watched = is_traced || timers_are_running() || (trace_kinds & BIT(EVENT_EXIT) && !trace_muted);
    struct start *start = is_watched ? kernel_pages(PAGE) : NULL;
    if (!start)
        return REAL(pthread_create)(thread, attributes, work, argument);
    *start = (struct start){work, argument, is_traced};
    uint64_t since = ticks();
    int error = REAL(pthread_create)(thread, attributes, begin_thread, start);
    if (error) {
        KERNEL(munmap, start, PAGE);
    } else if (is_traced) {
        record_start(*thread, since);
        __atomic_store_n(&start->is_held, false, __ATOMIC_RELEASE);
        KERNEL(futex, &start->is_held, FUTEX_WAKE_PRIVATE, 1);
    }
    timers_keep_handler();
    return error;
}

INTERPOSER_BELOW(DETOUR_OUTER_CALLS, int, pthread_setname_np, (pthread_t thread, const char *name), (thread, name)) {
    int error = REAL(pthread_setname_np)(thread, name);
    pid_t tid = error ? 0 : kernel_tid_of(thread);
    if (tid)
        thread_renamed(tid, name);
    return error;
}
