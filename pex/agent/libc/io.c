/* The C library's file operations, counted and traced. */
#include <aio.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/session.h"
#include "libc/wrapper.h"
#include "trace/io/transfers.h"

/* The traced form of each wrapper is a function apart, so that the wrapper itself needs no room for an event. It comes
 * after the wrapper, which declares what REAL needs. `begin` sets `traced` going, and `end` records it. */
#define TRACED static __attribute__((noinline))
#define TRACED_FORM(result, name, parameters, arguments, state, begin, end)                                            \
    TRACED result traced_##name parameters {                                                                           \
        struct state traced;                                                                                           \
        begin;                                                                                                         \
        result outcome = REAL(name) arguments;                                                                         \
        end(&traced, outcome);                                                                                         \
        return outcome;                                                                                                \
    }

/* An operation whose result is the number of bytes that it moved. With nothing to count it is a tail call, since the
 * wrappers stay in when a session is over. */
#define TRANSFER(name, what, parameters, arguments)                                                                    \
    TRACED ssize_t traced_##name parameters;                                                                           \
    WRAPPER(ssize_t, name, parameters) {                                                                               \
        if (!session_is_collecting())                                                                                  \
            return REAL(name) arguments;                                                                               \
        ssize_t bytes = transfers_are_traced() ? traced_##name arguments : REAL(name) arguments;                       \
        file_io_count(fd, what, bytes);                                                                                \
        return bytes;                                                                                                  \
    }                                                                                                                  \
    TRACED_FORM(ssize_t, name, parameters, arguments, operation, transfer_begin(&traced, fd, what), operation_end)

/* An operation that gives 0 for success. */
#define REQUEST(result, name, fd, what, bytes, condition, parameters, arguments)                                       \
    TRACED result traced_##name parameters;                                                                            \
    WRAPPER(result, name, parameters) {                                                                                \
        int file = fd;                                                                                                 \
        ssize_t size = bytes;                                                                                          \
        bool is_traced_sync = (what) == IO_SYNC && transfers_are_traced();                                             \
        result outcome = is_traced_sync ? traced_##name arguments : REAL(name) arguments;                              \
        if (outcome == 0 && (what) >= IO_QUEUED_READ && transfers_are_traced())                                        \
            transfer_queued(file, what, size);                                                                         \
        if (outcome == 0 && (condition))                                                                               \
            file_io_count(file, what, size);                                                                           \
        return outcome;                                                                                                \
    }                                                                                                                  \
    TRACED_FORM(result, name, parameters, arguments, operation, transfer_begin(&traced, fd, IO_SYNC), operation_end)

/* An operation that moves bytes from one descriptor to another. */
#define COPY(name, parameters, arguments)                                                                              \
    TRACED ssize_t traced_##name parameters;                                                                           \
    WRAPPER(ssize_t, name, parameters) {                                                                               \
        ssize_t bytes = transfers_are_traced() ? traced_##name arguments : REAL(name) arguments;                       \
        file_io_count(from, IO_READ, bytes);                                                                           \
        file_io_count(to, IO_WRITE, bytes ? bytes : -1);                                                               \
        return bytes;                                                                                                  \
    }                                                                                                                  \
    TRACED_FORM(ssize_t, name, parameters, arguments, copy, copy_begin(&traced, from, to), copy_end)

#define WRITE_WITH(flags) ((flags) & (RWF_DSYNC | RWF_SYNC) ? IO_SYNCED_WRITE : IO_WRITE)

/* clang-format off */
TRANSFER(read, IO_READ, (int fd, void *data, size_t size), (fd, data, size))
TRANSFER(__read_chk, IO_READ, (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
TRANSFER(readv, IO_READ, (int fd, const struct iovec *parts, int count), (fd, parts, count))
TRANSFER(write, IO_WRITE, (int fd, const void *data, size_t size), (fd, data, size))
TRANSFER(writev, IO_WRITE, (int fd, const struct iovec *parts, int count), (fd, parts, count))
COPY(copy_file_range, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags))
COPY(splice, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags))
REQUEST(int, fsync, fd, IO_SYNC, 0, true, (int fd), (fd))
REQUEST(int, fdatasync, fd, IO_SYNC, 0, true, (int fd), (fd))
REQUEST(int, syncfs, IO_ANY_FILE, IO_SYNC, 0, true, (int fd), (fd))
REQUEST(int, msync, IO_ANY_FILE, flags & MS_SYNC ? IO_SYNC : IO_HINT, 0, true, (void *data, size_t length, int flags), (data, length, flags))
REQUEST(int, sync_file_range, fd, flags & ~SYNC_FILE_RANGE_WRITE ? IO_SYNC : IO_HINT, 0, true, (int fd, off_t at, off_t length, unsigned flags), (fd, at, length, flags))
REQUEST(ssize_t, readahead, fd, IO_HINT, 0, true, (int fd, off_t at, size_t length), (fd, at, length))

/* These have a second name for programs built with large-file support. */
#define WITH_SUFFIX(_64) \
    TRANSFER(pread##_64, IO_READ, (int fd, void *data, size_t size, off_t at), (fd, data, size, at)) \
    TRANSFER(__pread##_64##_chk, IO_READ, (int fd, void *data, size_t size, off_t at, size_t room), (fd, data, size, at, room)) \
    TRANSFER(preadv##_64, IO_READ, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at)) \
    TRANSFER(pwrite##_64, IO_WRITE, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at)) \
    TRANSFER(pwritev##_64, IO_WRITE, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at)) \
    COPY(sendfile##_64, (int to, int from, off_t *at, size_t size), (to, from, at, size)) \
    REQUEST(int, posix_fadvise##_64, fd, IO_HINT, 0, advice == POSIX_FADV_WILLNEED, (int fd, off_t at, off_t length, int advice), (fd, at, length, advice)) \
    REQUEST(int, aio_read##_64, task->aio_fildes, IO_QUEUED_READ, task->aio_nbytes, true, (struct aiocb##_64 *task), (task)) \
    REQUEST(int, aio_write##_64, task->aio_fildes, IO_QUEUED_WRITE, task->aio_nbytes, true, (struct aiocb##_64 *task), (task)) \
    REQUEST(int, aio_fsync##_64, task->aio_fildes, IO_HINT, 0, true, (int how, struct aiocb##_64 *task), (how, task))
WITH_SUFFIX()
WITH_SUFFIX(64)
TRANSFER(preadv2, IO_READ, (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(preadv64v2, IO_READ, (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(pwritev2, WRITE_WITH(flags), (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(pwritev64v2, WRITE_WITH(flags), (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
/* clang-format on */

WRAPPER(void, sync, (void)) {
    struct operation traced;
    transfer_begin(&traced, IO_ANY_FILE, IO_SYNC);
    REAL(sync)();
    operation_end(&traced, 0);
    file_io_count(IO_ANY_FILE, IO_SYNC, 0);
}
