/* Telling from a system call's number and arguments which file operation it is. */
#include <fcntl.h>

#include "agent/events/io/operation.h"
#include "agent/events/io/transfers.h"
#include "agent/interposers/io/io.h"

enum shape {
    NOT_FILE_IO,
    READS,
    WRITES,
    SYNCS,
    HINTS,
    COPIES,
    OPENS,
};

static enum shape shape_of(long number) {
    static const uint8_t SHAPES[] = {
        [SYS_read] = READS,       [SYS_readv] = READS,     [SYS_pread64] = READS,
        [SYS_preadv] = READS,     [SYS_preadv2] = READS,   [SYS_write] = WRITES,
        [SYS_writev] = WRITES,    [SYS_pwrite64] = WRITES, [SYS_pwritev] = WRITES,
        [SYS_pwritev2] = WRITES,  [SYS_fsync] = SYNCS,     [SYS_fdatasync] = SYNCS,
        [SYS_sync] = SYNCS,       [SYS_syncfs] = SYNCS,    [SYS_sync_file_range] = SYNCS,
        [SYS_msync] = SYNCS,      [SYS_readahead] = HINTS, [SYS_fadvise64] = HINTS,
        [SYS_sendfile] = COPIES,  [SYS_splice] = COPIES,   [SYS_copy_file_range] = COPIES,
        ARCH_OPEN_ENTRIES(OPENS), [SYS_openat] = OPENS,    [SYS_openat2] = OPENS,
    };
    return (unsigned long)number < COUNT_OF(SHAPES) ? SHAPES[number] : NOT_FILE_IO;
}

bool raw_io_is_wanted(long number) {
    return shape_of(number) != NOT_FILE_IO && session_is_collecting();
}

struct call {
    system_call_function *real;
    long number, a, b, c, d, e, f;
};

static long make(const struct call *call) {
    return call->real(call->number, call->a, call->b, call->c, call->d, call->e, call->f);
}

static long make_open(const struct call *call) {
    bool has_folder = call->number == SYS_openat || call->number == SYS_openat2;
    const char *name = (const char *)(has_folder ? call->b : call->a);
    struct operation traced;
    open_begin(&traced, name);
    long fd = make(call);
    open_end(&traced, has_folder ? call->a : AT_FDCWD, name, fd);
    return fd;
}

static long make_copy(const struct call *call) {
    int from = call->number == SYS_sendfile ? call->b : call->a, to = call->number == SYS_sendfile ? call->a : call->c;
    struct copy traced;
    copy_begin(&traced, from, to);
    long bytes = make(call);
    copy_end(&traced, bytes);
    io_count_copy(from, to, bytes);
    return bytes;
}

static enum io_operation operation_of(const struct call *call) {
    static const enum io_operation BY_SHAPE[] = {
        [READS] = IO_READ, [WRITES] = IO_WRITE, [SYNCS] = IO_SYNC, [HINTS] = IO_HINT};
    switch (call->number) {
    case SYS_pwritev2:
        return io_of_write(call->f);
    case SYS_msync:
        return io_of_msync(call->c);
    case SYS_sync_file_range:
        return io_of_range_sync(call->d);
    default:
        return BY_SHAPE[shape_of(call->number)];
    }
}

long raw_io_call(system_call_function *real, long number, long a, long b, long c, long d, long e, long f) {
    const struct call call = {real, number, a, b, c, d, e, f};
    if (shape_of(number) == OPENS)
        return make_open(&call);
    if (shape_of(number) == COPIES)
        return make_copy(&call);
    int fd = number == SYS_sync || number == SYS_syncfs || number == SYS_msync ? IO_ANY_FILE : a;
    enum io_operation what = operation_of(&call);
    struct operation traced;
    transfer_begin(&traced, fd, what);
    long result = make(&call);
    operation_end(&traced, result);
    if (number != SYS_fadvise64 || (int)d == POSIX_FADV_WILLNEED)
        file_io_count(fd, what, result);
    return result;
}
