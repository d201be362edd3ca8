/* The C library's file operations, counted and traced. */
#include "agent/interposers/io/io.h"

#include <aio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "agent/core/session.h"
#include "agent/events/io/transfers.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/objects.h"
#include "arch/code.h"

/* Before glibc 2.34 queued operations are carried out in librt, whose calls look like any other library's. This is
 * where its code lies, once something has been queued. */
static uintptr_t librt_start, librt_size;

static int find_librt(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *name = basename(object->dlpi_name);
    bool is_librt = !strcmp(name, "librt.so.1") || !strncmp(name, "librt-2.", strlen("librt-2."));
    const void *function = is_librt ? object_function(object, "aio_write") : NULL;
    if (function) {
        const ElfW(Phdr) *code = object_segment(object, PT_LOAD, function);
        librt_start = object->dlpi_addr + code->p_vaddr;
        __atomic_store_n(&librt_size, code->p_memsz, __ATOMIC_RELEASE);
    }
    return function != NULL;
}

static void expect_queued(void) {
    static bool has_searched;
    if (!__atomic_load_n(&has_searched, __ATOMIC_ACQUIRE) && session_is_open()) {
        objects_walk(find_librt, NULL);
        __atomic_store_n(&has_searched, true, __ATOMIC_RELEASE);
    }
}

/* A callback that ends by jumping to the function also returns to librt, but not to a direct call. */
HOT bool is_call_of_librt(const uint8_t *return_address) {
    return unlikely((uintptr_t)return_address - librt_start < librt_size) && code_follows_direct_call(return_address);
}

#define LISTED(...) __VA_ARGS__
/* Opens the definition of what counts an operation, which it makes through `real`. */
#define COUNTED(result, name, parameters) HOT result counted_##name(result(*real) parameters, LISTED parameters)

/* A call is counted in one place: at the detour if there is one, which it may reach through another library's
 * replacement, and otherwise in the exported function. */
#define INTERPOSERS(result, name, kind, parameters, arguments)                                                         \
    static result at_entry_##name parameters;                                                                          \
    INTERPOSER_WITH(result, name, parameters, .at_entry = at_entry_##name, .detour = kind) {                           \
        bool is_counted_elsewhere = name##_interposer.bypass || is_call_of_librt(__builtin_return_address(0));         \
        return is_counted_elsewhere ? NEXT(name) arguments : counted_##name(NEXT(name), LISTED arguments);             \
    }                                                                                                                  \
    static result at_entry_##name parameters {                                                                         \
        if (is_call_of_librt(__builtin_return_address(0)))                                                             \
            return REAL(name) arguments;                                                                               \
        return counted_##name(REAL(name), LISTED arguments);                                                           \
    }

/* The traced form is a function apart, so that the interposer itself needs no room for an event. `begin` sets `traced`
 * going, and `end` records it. */
#define TRACED_FORM(result, name, parameters, arguments, state, begin, end)                                            \
    static __attribute__((noinline)) result traced_##name(result(*real) parameters, LISTED parameters) {               \
        struct state traced;                                                                                           \
        begin;                                                                                                         \
        result outcome = real arguments;                                                                               \
        end(&traced, outcome);                                                                                         \
        return outcome;                                                                                                \
    }

/* An operation whose result is the number of bytes that it moved. With nothing to count it is a tail call, since the
 * interposers stay in when a session is over. */
#define COUNTED_TRANSFER(name, what, parameters, arguments)                                                            \
    TRACED_FORM(ssize_t, name, parameters, arguments, operation, transfer_begin(&traced, fd, what), operation_end)     \
    COUNTED(ssize_t, name, parameters) {                                                                               \
        if (!session_is_collecting())                                                                                  \
            return real arguments;                                                                                     \
        ssize_t bytes = transfers_are_traced() ? traced_##name(real, LISTED arguments) : real arguments;               \
        file_io_count(fd, what, bytes);                                                                                \
        return bytes;                                                                                                  \
    }

#define TRANSFER(name, what, parameters, arguments)                                                                    \
    COUNTED_TRANSFER(name, what, parameters, arguments)                                                                \
    INTERPOSERS(ssize_t, name, DETOUR_OUTER_CALLS, parameters, arguments)

/* A function that the C library itself does I/O with, as in stdio, dprintf and backtrace_symbols_fd. Its inner calls of
 * the others carry out what was counted when it was queued. */
#define BASIC_TRANSFER(name, what, parameters, arguments)                                                              \
    COUNTED_TRANSFER(name, what, parameters, arguments)                                                                \
    INTERPOSERS(ssize_t, name, DETOUR_ALL_CALLS, parameters, arguments)

/* A fortified function jumps to its plain form, or in an old C library makes the system call itself. */
#define CHECKED_READ(name, plain, parameters, arguments, plain_arguments)                                              \
    COUNTED_TRANSFER(name, IO_READ, parameters, arguments)                                                             \
    static ssize_t at_entry_##name parameters;                                                                         \
    INTERPOSER_WITH(ssize_t, name, parameters, .at_entry = at_entry_##name) {                                          \
        bool meets_detour = name##_interposer.bypass || plain##_interposer.bypass;                                     \
        return meets_detour ? NEXT(name) arguments : counted_##name(NEXT(name), LISTED arguments);                     \
    }                                                                                                                  \
    static ssize_t at_entry_##name parameters {                                                                        \
        return size > room ? REAL(name) arguments : at_entry_##plain plain_arguments;                                  \
    }

/* An operation that gives 0 for success. */
#define COUNTED_REQUEST(result, name, fd, what, bytes, condition, parameters, arguments)                               \
    TRACED_FORM(result, name, parameters, arguments, operation, transfer_begin(&traced, fd, IO_SYNC), operation_end)   \
    COUNTED(result, name, parameters) {                                                                                \
        int file = fd;                                                                                                 \
        ssize_t size = bytes;                                                                                          \
        bool is_traced_sync = (what) == IO_SYNC && transfers_are_traced();                                             \
        result outcome = is_traced_sync ? traced_##name(real, LISTED arguments) : real arguments;                      \
        if (outcome == 0 && (what) >= IO_QUEUED_READ && transfers_are_traced())                                        \
            transfer_queued(file, what, size);                                                                         \
        if (outcome == 0 && (condition))                                                                               \
            file_io_count(file, what, size);                                                                           \
        return outcome;                                                                                                \
    }

#define REQUEST(result, name, fd, what, condition, parameters, arguments)                                              \
    COUNTED_REQUEST(result, name, fd, what, 0, condition, parameters, arguments)                                       \
    INTERPOSERS(result, name, DETOUR_OUTER_CALLS, parameters, arguments)

/* A transfer that a thread of the C library's carries out later. */
#define QUEUED(name, what, bytes, parameters, arguments)                                                               \
    COUNTED_REQUEST(int, name, task->aio_fildes, what, bytes, true, parameters, arguments)                             \
    INTERPOSER(int, name, parameters) {                                                                                \
        expect_queued();                                                                                               \
        return counted_##name(REAL(name), LISTED arguments);                                                           \
    }

/* An operation that moves bytes from one descriptor to another. */
#define COPY(name, parameters, arguments)                                                                              \
    TRACED_FORM(ssize_t, name, parameters, arguments, copy, copy_begin(&traced, from, to), copy_end)                   \
    COUNTED(ssize_t, name, parameters) {                                                                               \
        ssize_t bytes = transfers_are_traced() ? traced_##name(real, LISTED arguments) : real arguments;               \
        io_count_copy(from, to, bytes);                                                                                \
        return bytes;                                                                                                  \
    }                                                                                                                  \
    INTERPOSERS(ssize_t, name, DETOUR_OUTER_CALLS, parameters, arguments)

/* A list's tasks are counted first, as the program may free them as soon as they are done. */
#define QUEUED_LIST(name, task_type)                                                                                   \
    INTERPOSER(int, name, (int mode, task_type *const tasks[], int count, struct sigevent *notice)) {                  \
        expect_queued();                                                                                               \
        for (int i = 0; (mode == LIO_WAIT || mode == LIO_NOWAIT) && i < count; i++)                                    \
            if (tasks[i])                                                                                              \
                count_listed(tasks[i]->aio_lio_opcode, tasks[i]->aio_fildes, tasks[i]->aio_nbytes);                    \
        return REAL(name)(mode, tasks, count, notice);                                                                 \
    }

static void count_listed(int opcode, int fd, size_t bytes) {
    if (opcode != LIO_READ && opcode != LIO_WRITE)
        return;
    enum io_operation what = opcode == LIO_READ ? IO_QUEUED_READ : IO_QUEUED_WRITE;
    transfer_queued(fd, what, bytes);
    file_io_count(fd, what, bytes);
}

/* clang-format off */
BASIC_TRANSFER(read, IO_READ, (int fd, void *data, size_t size), (fd, data, size))
CHECKED_READ(__read_chk, read, (int fd, void *data, size_t size, size_t room), (fd, data, size, room), (fd, data, size))
TRANSFER(readv, IO_READ, (int fd, const struct iovec *parts, int count), (fd, parts, count))
BASIC_TRANSFER(__write_nocancel, IO_WRITE, (int fd, const void *data, size_t size), (fd, data, size))
BASIC_TRANSFER(write, IO_WRITE, (int fd, const void *data, size_t size), (fd, data, size))
BASIC_TRANSFER(writev, IO_WRITE, (int fd, const struct iovec *parts, int count), (fd, parts, count))
COPY(copy_file_range, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags))
COPY(splice, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags))
REQUEST(int, fsync, fd, IO_SYNC, true, (int fd), (fd))
REQUEST(int, fdatasync, fd, IO_SYNC, true, (int fd), (fd))
REQUEST(int, syncfs, IO_ANY_FILE, IO_SYNC, true, (int fd), (fd))
REQUEST(int, msync, IO_ANY_FILE, io_of_msync(flags), true, (void *data, size_t length, int flags), (data, length, flags))
REQUEST(int, sync_file_range, fd, io_of_range_sync(flags), true, (int fd, off_t at, off_t length, unsigned flags), (fd, at, length, flags))
REQUEST(ssize_t, readahead, fd, IO_HINT, true, (int fd, off_t at, size_t length), (fd, at, length))

/* These functions have a second name for programs built with large-file support. */
#define WITH_SUFFIX(_64) \
    TRANSFER(pread##_64, IO_READ, (int fd, void *data, size_t size, off_t at), (fd, data, size, at)) \
    CHECKED_READ(__pread##_64##_chk, pread, (int fd, void *data, size_t size, off_t at, size_t room), (fd, data, size, at, room), (fd, data, size, at)) \
    TRANSFER(preadv##_64, IO_READ, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at)) \
    TRANSFER(pwrite##_64, IO_WRITE, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at)) \
    TRANSFER(pwritev##_64, IO_WRITE, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at)) \
    COPY(sendfile##_64, (int to, int from, off_t *at, size_t size), (to, from, at, size)) \
    REQUEST(int, posix_fadvise##_64, fd, IO_HINT, advice == POSIX_FADV_WILLNEED, (int fd, off_t at, off_t length, int advice), (fd, at, length, advice)) \
    QUEUED(aio_read##_64, IO_QUEUED_READ, task->aio_nbytes, (struct aiocb##_64 *task), (task)) \
    QUEUED(aio_write##_64, IO_QUEUED_WRITE, task->aio_nbytes, (struct aiocb##_64 *task), (task)) \
    QUEUED_LIST(lio_listio##_64, struct aiocb##_64) \
    QUEUED(aio_fsync##_64, IO_HINT, 0, (int how, struct aiocb##_64 *task), (how, task))
WITH_SUFFIX()
WITH_SUFFIX(64)
TRANSFER(preadv2, IO_READ, (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(preadv64v2, IO_READ, (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(pwritev2, io_of_write(flags), (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
TRANSFER(pwritev64v2, io_of_write(flags), (int fd, const struct iovec *parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
/* clang-format on */

INTERPOSER(void, sync, (void)) {
    struct operation traced;
    transfer_begin(&traced, IO_ANY_FILE, IO_SYNC);
    REAL(sync)();
    operation_end(&traced, 0);
    file_io_count(IO_ANY_FILE, IO_SYNC, 0);
}

bool io_sees_inner_calls(enum io_operation what, bool may_be_cancelled) {
    if (what == IO_READ)
        return may_be_cancelled && read_interposer.bypass;
    return may_be_cancelled ? write_interposer.bypass : __write_nocancel_interposer.bypass;
}
