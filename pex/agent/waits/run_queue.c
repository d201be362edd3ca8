/* The kernel's count of a thread's time on the run queue. */
#include "agent/waits/run_queue.h"

#include <sys/resource.h>

#include "agent/calls/time/clock.h"
#include "agent/core/text.h"

/* A reading costs a shorter wait more than a hundredth. */
enum { SHORTEST_WAIT_READ_NS = 2000000 };

struct reading {
    pid_t tid;
    int64_t queued_ns;
    uint64_t taken_at;
};

static void read_schedstat(void *argument) {
    struct reading *reading = argument;
    char text[64];
    append_text(append_number(append_text(text, "/proc/self/task/"), reading->tid, 10), "/schedstat");
    const char *rest = text;
    if (kernel_read_file(text, text, sizeof text)) {
        take_number(&rest);
        reading->queued_ns = take_number(&rest) + 1;
    }
    reading->taken_at = ticks();
}

/* 0 if the kernel does not tell. */
static int64_t queued_ns(pid_t tid) {
    struct reading reading = {.tid = tid};
    try_with_descriptors(read_schedstat, &reading);
    return reading.queued_ns;
}

static long own_sleeps(void) {
    struct rusage usage = {0};
    KERNEL(getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* The thread sleeps while another reads for it. That is no sleep of the program's, and lasts as long as the two queue.
 */
static __attribute__((noinline)) void mark_by_proxy(struct thread *thread, struct wait_record *record) {
    struct reading reading = {.tid = thread->tid};
    int64_t off = -clock_off_processor(thread);
    long sleeps = -own_sleeps();
    if (!try_with_descriptors(read_schedstat, &reading))
        return;
    sleeps += own_sleeps();
    off = clamp(off + clock_off_processor(thread), 0, INT64_MAX);
    record->queue_mark_ns = reading.queued_ns;
    record->queue_explained = clamp(ticks() - reading.taken_at, 0, off);
    record->causes[CAUSE_RUNQUEUE] += off;
    thread->waits.off += off;
    thread->waits.counts.sleeps += thread->waits.counts.sleeps < 0 ? 0 : sleeps;
    thread->sleeps += sleeps;
}

void run_queue_begin(struct thread *thread) {
    struct wait_record *record = thread->waits.record;
    if (thread->waits.has_read_queue || KERNEL(getpid) != session.pid) /* It may be the child of a vfork. */
        return;
    thread->waits.has_read_queue = true;
    thread->waits.switches_since_reading = thread->waits.time_since_reading = 0;
    record->queue_mark_ns = record->queue_explained = 0;
    if (thread->is_pooled)
        return;
    if (thread == this_thread && !is_single_threaded())
        mark_by_proxy(thread, record);
    else
        record->queue_mark_ns = queued_ns(thread->tid);
}

/* Returns the ticks on the run queue since the last reading that no path has been charged. */
static int64_t take_reading(struct thread *thread, struct wait_record *record, int64_t now_ns) {
    if (!now_ns)
        return -1;
    int64_t rest = ticks_of_ns(now_ns - record->queue_mark_ns) - record->queue_explained;
    record->queue_mark_ns = now_ns;
    record->queue_explained = thread->waits.switches_since_reading = thread->waits.time_since_reading = 0;
    record->has_queue_time = true;
    return clamp(rest, 0, INT64_MAX);
}

void run_queue_end(struct thread *thread) {
    struct wait_record *record = thread->waits.record;
    if (record && thread->waits.has_read_queue) {
        int64_t now_ns = record->queue_mark_ns ? queued_ns(thread->tid) : 0;
        record->queue_rest += clamp(take_reading(thread, record, now_ns), 0, INT64_MAX);
        record->queue_mark_ns = thread->waits.has_read_queue = 0;
    }
}

/* A preemption since the wait was measured is no part of it, and is charged with the next gap. */
static int64_t take_own_reading(struct thread *thread, struct wait_record *record, int64_t seen) {
    for (int tries = 0; record->queue_mark_ns && tries < 3; tries++) {
        int64_t before = clock_off_processor(thread), now_ns = queued_ns(thread->tid);
        if (now_ns && clock_off_processor(thread) - before < short_gap) {
            int64_t late = before - seen > short_gap ? before - seen : 0;
            record->queue_explained += late;
            int64_t rest = take_reading(thread, record, now_ns);
            record->queue_explained = -late;
            return rest;
        }
    }
    return -1;
}

int64_t run_queue_part(struct thread *thread, int64_t wait, uint32_t switches, int64_t seen) {
    struct wait_record *record = thread->waits.record;
    uint64_t all = thread->waits.switches_since_reading += switches;
    int64_t earlier = thread->waits.time_since_reading;
    thread->waits.time_since_reading += wait;
    int64_t rest =
        is_single_threaded() && wait > ticks_of_ns(SHORTEST_WAIT_READ_NS) ? take_own_reading(thread, record, seen) : -1;
    if (rest < 0)
        return -1;
    /* The waits since the last reading were all too short to hold much. */
    int64_t theirs = clamp(rest - rest * switches / all, 0, earlier);
    int64_t part = clamp(rest - theirs, 0, wait);
    record->queue_rest += rest - part;
    return part;
}
