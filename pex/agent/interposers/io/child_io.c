/* Working out a reaped child's I/O.
 *
 * The kernel adds a reaped child's I/O to its parent's process, and to none of the parent's threads. So it is the
 * growth of the difference between the two, as long as no other child is reaped.
 *
 * The counters cannot all be read at one instant. So while they are read, each other thread is held at the end of its
 * next read or write. Its counters then stand still, and it cannot end with I/O that has not been seen. */
#include "agent/interposers/io/child_io.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/session.h"
#include "agent/core/text.h"

enum { MOST_THREADS = 8192 };

pid_t child_io_holder;
static uint64_t threads_made;

/* A stretch of time in which the other threads are held. */
struct io_hold {
    uint64_t mask;
    int cancelability;
    size_t count;
    struct departed_io reading;
    pid_t reader; /* By its number in /proc. */
    struct thread_io
        *threads; /* The latest counters of each other thread that has been seen, even if it has ended since. */
};

/* The wait is bounded, as the holder's own thread may come here through a sanitizer's report. */
void child_io_await_holder(void) {
    pid_t own = KERNEL(getpid);
    for (int naps = 0; naps < 10 && __atomic_load_n(&child_io_holder, __ATOMIC_ACQUIRE) == own; naps++)
        KERNEL(futex, &child_io_holder, FUTEX_WAIT_PRIVATE, own, &(struct timespec){.tv_nsec = 100000000});
}

/* One thread holds at a time, and nothing may interrupt it. The lock has a pid, so a forked child finds it free. */
static struct io_hold hold_threads(void) {
    struct io_hold hold = {.threads = lazy_pages(MOST_THREADS * sizeof *hold.threads)};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &hold.cancelability);
    KERNEL(rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, &hold.mask, sizeof hold.mask);
    for (pid_t own = KERNEL(getpid); __atomic_exchange_n(&child_io_holder, own, __ATOMIC_SEQ_CST) == own;)
        child_io_await_holder();
    return hold;
}

static void release_threads(const struct io_hold *hold) {
    __atomic_store_n(&child_io_holder, 0, __ATOMIC_RELEASE);
    KERNEL(futex, &child_io_holder, FUTEX_WAKE_PRIVATE, INT_MAX);
    if (hold->threads)
        KERNEL(munmap, hold->threads, MOST_THREADS * sizeof *hold->threads);
    KERNEL(rt_sigprocmask, SIG_SETMASK, &hold->mask, NULL, sizeof hold->mask);
    pthread_setcancelstate(hold->cancelability, NULL);
}

/* Adds the file's counters, times `sign`. Returns its length, or 0 if it cannot be read. */
static long add_counters(struct file_io *sum, const char *path, int sign) {
    char text[256];
    const char *at = text;
    long length = kernel_read_file(path, text, sizeof text);
    int64_t *in_order[] = {&sum->read_bytes, &sum->write_bytes, &sum->sync_io, &sum->async_io};
    for (size_t line = 0; line < 4 && (at = strchr(at, ':')) && *++at; line++)
        *in_order[line] += sign * (int64_t)take_number(&at);
    return length;
}

/* `folder` ends with a slash. */
static long add_task_counters(struct file_io *sum, const char *folder, pid_t id, int sign) {
    char path[48];
    append_text(append_number(append_text(path, folder), id, 10), "/io");
    return add_counters(sum, path, sign);
}

/* A /proc of another PID namespace has other processes under our numbers. */
static bool proc_has_our_ids(void) {
    char own[16] = "";
    kernel_readlink("/proc/self", own, sizeof own - 1);
    return atoi(own) == KERNEL(getpid);
}

bool zombie_io(pid_t child, struct file_io *io) {
    return proc_has_our_ids() && add_task_counters(io, "/proc/", child, 1);
}

void child_io_expect_thread(void) {
    __atomic_add_fetch(&threads_made, 1, __ATOMIC_SEQ_CST);
}

static void subtract(struct file_io *sum, const struct file_io *part) {
    *sum = (struct file_io){sum->sync_io - part->sync_io, sum->async_io - part->async_io,
                            sum->read_bytes - part->read_bytes, sum->write_bytes - part->write_bytes};
}

/* A thread that is ending can no longer be read, and keeps the counters that it had. */
static void read_thread(struct io_hold *hold, pid_t tid) {
    struct thread_io now = {.tid = tid};
    size_t at = 0;
    while (at < hold->count && hold->threads[at].tid != tid)
        at++;
    if (at < MOST_THREADS && (add_task_counters(&now.io, "/proc/self/task/", tid, 1) || at == hold->count)) {
        hold->threads[at] = now;
        hold->count += at == hold->count;
    }
}

static bool read_if_other(const char *name, void *argument) {
    struct io_hold *hold = argument;
    if (atoi(name) && atoi(name) != hold->reader)
        read_thread(hold, atoi(name));
    return false;
}

/* The counters of every thread but the caller, negated. */
static struct departed_io other_threads(struct io_hold *hold) {
    struct departed_io reading = {.threads = __atomic_load_n(&threads_made, __ATOMIC_SEQ_CST) << 40};
    reading.is_known = kernel_read_names("/proc/self/task", read_if_other, hold) && hold->count < MOST_THREADS;
    for (size_t at = 0; at < hold->count; at++) {
        subtract(&reading.io, &hold->threads[at].io);
        reading.threads += hold->threads[at].tid;
    }
    return reading;
}

static long child_faults(void) {
    struct rusage children = {0};
    KERNEL(getrusage, RUSAGE_CHILDREN, &children);
    return children.ru_minflt;
}

/* Adds the process's counters, less the caller's. */
static bool add_process(struct departed_io *reading) {
    long length = add_counters(&reading->io, "/proc/thread-self/io", -1);
    reading->io.read_bytes -= length; /* The first reading is counted in the second. */
    reading->io.sync_io--;
    bool is_read = length && add_counters(&reading->io, "/proc/self/io", 1);
    reading->child_faults = child_faults();
    return is_read;
}

/* Counters only grow, so if the threads' are the same before and after the process's are read, they were the same then.
 * Each thread can spoil one try, with the call that it was making. */
static struct departed_io read_steadily(struct io_hold *hold) {
    enum { SPARE_TRIES = 8 };
    struct departed_io before = other_threads(hold);
    for (size_t try = 0; try < SPARE_TRIES + hold->count && before.is_known; try++) {
        struct departed_io reading = before;
        long faults = child_faults();
        if (!add_process(&reading))
            break;
        struct departed_io after = other_threads(hold);
        if (after.is_known && !memcmp(&before.io, &after.io, sizeof after.io) && faults == reading.child_faults)
            return reading;
        before = after;
    }
    return (struct departed_io){0};
}

static void take_reading(void *argument) {
    struct io_hold *hold = argument;
    char own[32] = "";
    hold->reading = (struct departed_io){0};
    if (!hold->threads || kernel_readlink("/proc/thread-self", own, sizeof own - 1) <= 0)
        return;
    hold->reader = atoi(basename(own));
    hold->reading = read_steadily(hold);
    hold->reading.descriptor_threads = __atomic_load_n(&descriptor_threads, __ATOMIC_RELAXED);
    if (nesting.has_own_descriptors) {
        struct thread_io *reader = &hold->reading.reader;
        long length = add_counters(&reader->io, "/proc/thread-self/io", 1);
        reader->io.read_bytes += length;
        reader->io.sync_io++;
        reader->tid = hold->reader;
    }
}

/* The thread that took an earlier reading has left its own I/O to the process, and is no change among the threads. */
static struct departed_io read_departed(struct io_hold *hold, const struct departed_io *earlier) {
    pid_t ended = earlier && hold->threads && hold->count < MOST_THREADS ? earlier->reader.tid : 0;
    if (ended)
        hold->threads[hold->count++] = earlier->reader;
    with_descriptors(take_reading, hold);
    hold->reading.threads -= ended;
    return hold->reading;
}

/* The faults tell whether another child has been reaped meanwhile. */
static struct file_io growth(const struct departed_io *before, struct departed_io after, const struct rusage *usage) {
    bool is_childs = usage->ru_minflt && after.child_faults - before->child_faults == usage->ru_minflt;
    subtract(&after.io, &before->io);
    return is_childs && before->is_known && after.is_known ? after.io : (struct file_io){0};
}

struct file_io child_io_across(bool (*reap)(void *argument), void *argument, const struct rusage *usage) {
    struct io_hold hold = hold_threads();
    struct departed_io before = read_departed(&hold, NULL);
    struct file_io io = reap(argument) ? growth(&before, read_departed(&hold, &before), usage) : (struct file_io){0};
    release_threads(&hold);
    return io;
}

static struct departed_io hold_and_read(const struct departed_io *earlier) {
    struct io_hold hold = hold_threads();
    struct departed_io reading = read_departed(&hold, earlier);
    release_threads(&hold);
    return reading;
}

struct departed_io departed_io(void) {
    return hold_and_read(NULL);
}

struct file_io child_io_since(const struct departed_io *before, const struct rusage *usage) {
    struct departed_io after = hold_and_read(before);
    after.is_known &= after.threads == before->threads && after.descriptor_threads - before->descriptor_threads <= 1;
    return growth(before, after, usage);
}

struct file_io child_io_when_unthreaded(const struct rusage *usage) {
    static struct departed_io latest;
    static pid_t reader;
    pid_t pid = KERNEL(getpid);
    struct departed_io before = reader == pid ? latest : (struct departed_io){.is_known = true}, after = {0};
    after.is_known = add_process(&after);
    latest = after;
    reader = pid;
    return growth(&before, after, usage);
}

struct file_io io_before_exec(void) {
    struct file_io io = {0};
    char thread[64] = "/proc/";
    long link = child_faults() ? kernel_readlink("/proc/thread-self", thread + strlen(thread), 32) : 0;
    long length = add_counters(&io, link > 0 ? strcat(thread, "/io") : "/proc/self/io", 1);
    io.read_bytes += length;
    io.sync_io += length > 0;
    return io;
}
