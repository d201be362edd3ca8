/* The kernel adds a reaped child's I/O to its parent's process, and to none of the parent's threads. So in a parent
 * with one thread, it is the growth of the difference between the two.
 *
 * The zombie's own counters would do as well, but a wait that leaves the zombie lets a SIGCHLD handler take it. */
#include "libc/child_io.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "core/session.h"

extern char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

static struct children {
    pid_t parent;
    long faults;
    struct file_io io;
} earlier;

/* Adds the file's counters, times `sign`. Returns its length, or 0 if it cannot be read. */
static long add_counters(struct file_io *sum, const char *path, int sign) {
    char text[256] = "", *at = text;
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long length = KERNEL(read, fd, text, sizeof text - 1);
    KERNEL(close, fd);
    int64_t *in_order[] = {&sum->read_bytes, &sum->write_bytes, &sum->sync_io, &sum->async_io};
    for (size_t line = 0; line < 4 && (at = strchr(at, ':')); line++)
        *in_order[line] += sign * strtoll(at + 1, &at, 10);
    return length > 0 ? length : 0;
}

struct file_io child_io(const struct rusage *usage) {
    struct children now = {.parent = KERNEL(getpid)};
    struct rusage all = {0};
    if (!usage || !&is_single_threaded || !is_single_threaded)
        return (struct file_io){0};
    long length = add_counters(&now.io, "/proc/thread-self/io", -1);
    if (!length || !add_counters(&now.io, "/proc/self/io", 1))
        return (struct file_io){0};
    now.io.read_bytes -= length; /* The first reading is counted in the second. */
    now.io.sync_io--;
    KERNEL(getrusage, RUSAGE_CHILDREN, &all);
    now.faults = all.ru_minflt;
    struct children before = earlier.parent == now.parent ? earlier : (struct children){0};
    earlier = now;
    if (now.faults - before.faults != usage->ru_minflt) /* Another child has been reaped meanwhile, unseen. */
        return (struct file_io){0};
    return (struct file_io){.sync_io = now.io.sync_io - before.io.sync_io,
                            .async_io = now.io.async_io - before.io.async_io,
                            .read_bytes = now.io.read_bytes - before.io.read_bytes,
                            .write_bytes = now.io.write_bytes - before.io.write_bytes};
}

struct file_io io_before_exec(void) {
    struct file_io io = {0};
    struct rusage children = {0};
    KERNEL(getrusage, RUSAGE_CHILDREN, &children);
    long length = add_counters(&io, children.ru_minflt ? "/proc/thread-self/io" : "/proc/self/io", 1);
    io.read_bytes += length;
    io.sync_io += length > 0;
    return io;
}
