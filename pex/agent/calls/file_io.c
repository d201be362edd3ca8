/* Counting a file operation. */
#include "agent/calls/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/calls/deferral.h"
#include "agent/calls/stats.h"
#include "agent/core/journal.h"
#include "agent/interposers/io/child_io.h"
#include "agent/process.h"

/* Asked anew each time. Remembering would be wrong after a close or dup2 that we did not see. */
static bool is_file(int fd) {
    struct stat file = {0};
    return fd == IO_ANY_FILE || (KERNEL(fstat, fd, &file) == 0 && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)));
}

static struct file_io classify(int fd, enum io_operation operation, ssize_t bytes) {
    if (operation == IO_WRITE && KERNEL(fcntl, fd, F_GETFL) & (O_DSYNC | O_DIRECT))
        operation = IO_SYNCED_WRITE;
    bool waits = operation == IO_READ || operation == IO_SYNCED_WRITE || operation == IO_SYNC;
    bool reads = operation == IO_READ || operation == IO_QUEUED_READ;
    return (struct file_io){waits, !waits, reads ? bytes : 0, reads ? 0 : bytes};
}

static void count_for_job(const struct file_io *io) {
    __atomic_add_fetch(io->sync_io ? &job_io->sync_io : &job_io->async_io, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(io->read_bytes ? &job_io->read_bytes : &job_io->write_bytes, io->read_bytes + io->write_bytes,
                       __ATOMIC_RELAXED);
}

void file_io_count(int fd, enum io_operation operation, ssize_t bytes) {
    if (unlikely(child_io_holder))
        child_io_await_holder();
    if (bytes < 0 || !session_is_collecting() || this_thread->busy)
        return;
    process_notice_fork();
    uint64_t began = ticks();
    struct figures figures = {0};
    bool counts = is_file(fd);
    if (counts) {
        figures.io = classify(fd, operation, bytes);
        count_for_job(&figures.io);
    }
    struct thread *thread = counts && area_is_mapped() ? thread_claim() : this_thread;
    if (!thread || !thread->counting)
        return;
    struct hold hold = thread_hold(thread);
    /* No runtime's lock is held here: whoever ends the session has to wait for it. */
    __atomic_store_n(&thread->hook_slot, &hold, __ATOMIC_SEQ_CST);
    if (!stats_have_ended && thread->counting && session_is_collecting()) {
        if (counts)
            clock_add(thread, &figures);
        clock_exclude(thread, began);
    }
    thread_release(thread, hold);
    thread_leave_hook(thread);
}
