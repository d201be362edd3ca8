/* Working out a reaped child's I/O.
 *
 * The kernel adds a reaped child's I/O to its parent's process, and to none of the parent's threads. So it is the
 * growth of the difference between the two, as long as no thread ends and no other child is reaped. */
#include "agent/interposers/io/child_io.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/session.h"
#include "agent/core/text.h"

static uint64_t threads_made;

/* Adds the file's counters, times `sign`. Returns its length, or 0 if it cannot be read. */
static long add_counters(struct file_io *sum, const char *path, int sign) {
    char text[256], *at = text;
    long length = kernel_read_file(path, text, sizeof text);
    int64_t *in_order[] = {&sum->read_bytes, &sum->write_bytes, &sum->sync_io, &sum->async_io};
    for (size_t line = 0; line < 4 && (at = strchr(at, ':')); line++)
        *in_order[line] += sign * strtoll(at + 1, &at, 10);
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

/* Takes the counters of every thread but the caller from the reading. */
static bool subtract_other_threads(struct departed_io *reading) {
    _Alignas(struct dirent64) char entries[512];
    char own[32] = "";
    if (kernel_readlink("/proc/thread-self", own, sizeof own - 1) <= 0)
        return false;
    pid_t own_tid = atoi(basename(own));
    long folder = KERNEL(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC), length;
    if (folder < 0)
        return false;
    bool is_whole = true;
    reading->threads = __atomic_load_n(&threads_made, __ATOMIC_SEQ_CST) << 40;
    while ((length = KERNEL(getdents64, folder, entries, sizeof entries)) > 0)
        for (char *at = entries; at < entries + length; at += ((struct dirent64 *)at)->d_reclen) {
            pid_t tid = atoi(at + offsetof(struct dirent64, d_name));
            reading->threads += tid;
            if (tid && tid != own_tid)
                is_whole &= add_task_counters(&reading->io, "/proc/self/task/", tid, -1) > 0;
        }
    KERNEL(close, folder);
    return is_whole && length == 0;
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

/* The other threads run on. Their counters only grow, so if they are the same before and after the process's are read,
 * they were the same then. */
struct departed_io departed_io(void) {
    enum { TRIES = 8 };
    for (int try = 0; try < TRIES; try++) {
        struct departed_io before = {0}, after = {0};
        long faults = child_faults();
        bool is_whole = subtract_other_threads(&before);
        struct departed_io reading = before;
        if (!add_process(&reading))
            break;
        reading.is_known = is_whole && subtract_other_threads(&after) && before.threads == after.threads &&
                           !memcmp(&before.io, &after.io, sizeof after.io) && faults == reading.child_faults;
        if (reading.is_known)
            return reading;
    }
    return (struct departed_io){0};
}

/* The faults tell whether another child has been reaped meanwhile. */
static struct file_io growth(const struct departed_io *before, const struct departed_io *after,
                             const struct rusage *usage) {
    if (!usage->ru_minflt || !before->is_known || !after->is_known || before->threads != after->threads ||
        after->child_faults - before->child_faults != usage->ru_minflt)
        return (struct file_io){0};
    return (struct file_io){.sync_io = after->io.sync_io - before->io.sync_io,
                            .async_io = after->io.async_io - before->io.async_io,
                            .read_bytes = after->io.read_bytes - before->io.read_bytes,
                            .write_bytes = after->io.write_bytes - before->io.write_bytes};
}

struct file_io child_io_since(const struct departed_io *before, const struct rusage *usage) {
    struct departed_io after = before->is_known ? departed_io() : *before;
    return growth(before, &after, usage);
}

struct file_io child_io_when_unthreaded(const struct rusage *usage) {
    static struct departed_io latest;
    static pid_t reader;
    pid_t pid = KERNEL(getpid);
    struct departed_io before = reader == pid ? latest : (struct departed_io){.is_known = true}, after = {0};
    after.is_known = add_process(&after);
    latest = after;
    reader = pid;
    return growth(&before, &after, usage);
}

struct file_io io_before_exec(void) {
    struct file_io io = {0};
    long length = add_counters(&io, child_faults() ? "/proc/thread-self/io" : "/proc/self/io", 1);
    io.read_bytes += length;
    io.sync_io += length > 0;
    return io;
}
