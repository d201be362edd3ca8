/* Counting and tracing the file operations of stdio.
 *
 * A FILE reads and writes without passing the exported interposers. Where it meets no detour either, it is counted in
 * its table of methods, which glibc exports. */
#include <dlfcn.h>
#include <stdio.h>

#include "agent/events/io/transfers.h"
#include "agent/interposers/io/io.h"
#include "agent/loader/objects.h"

enum { TABLES = 2, METHODS_IN_TABLE = 21, MAY_NOT_BE_CANCELLED = 2 };

typedef ssize_t stream_method(FILE *stream, void *data, ssize_t size);
static stream_method *real_read, *real_write;

/* A write that fails gives 0. */
static __attribute__((noinline)) ssize_t traced(enum io_operation what, FILE *stream, void *data, ssize_t size) {
    struct operation operation;
    transfer_begin(&operation, stream->_fileno, what);
    ssize_t bytes = (what == IO_READ ? real_read : real_write)(stream, data, size);
    operation_end(&operation, what == IO_WRITE && size && !bytes ? -1 : bytes);
    return bytes;
}

static ssize_t counted_read(FILE *stream, void *data, ssize_t size) {
    if (io_sees_inner_calls(IO_READ, !(stream->_flags2 & MAY_NOT_BE_CANCELLED)))
        return real_read(stream, data, size);
    ssize_t bytes = transfers_are_traced() ? traced(IO_READ, stream, data, size) : real_read(stream, data, size);
    file_io_count(stream->_fileno, IO_READ, bytes);
    return bytes;
}

static ssize_t counted_write(FILE *stream, void *data, ssize_t size) {
    if (io_sees_inner_calls(IO_WRITE, !(stream->_flags2 & MAY_NOT_BE_CANCELLED)))
        return real_write(stream, data, size);
    ssize_t bytes = transfers_are_traced() ? traced(IO_WRITE, stream, data, size) : real_write(stream, data, size);
    file_io_count(stream->_fileno, IO_WRITE, bytes ? bytes : -1);
    return bytes;
}

static int patch_tables(struct dl_phdr_info *object, size_t size, void *argument) {
    void ***tables = argument, **slots[TABLES * METHODS_IN_TABLE], *values[COUNT_OF(slots)];
    size_t count = 0;
    (void)size;
    for (void ***table = tables; table < tables + TABLES; table++) {
        if (!object_holds(object, *table))
            continue;
        for (void **method = *table; method < *table + METHODS_IN_TABLE; method++)
            if (*method == real_read || *method == real_write) {
                slots[count] = method;
                values[count++] = *method == real_read ? counted_read : counted_write;
            }
    }
    object_patch_all(object, slots, values, count);
    return 0;
}

void streams_watch(void) {
    real_read = dlsym(RTLD_DEFAULT, "_IO_file_read");
    real_write = dlsym(RTLD_DEFAULT, "_IO_file_write");
    if (real_read && real_write) {
        void **tables[TABLES] = {dlsym(RTLD_DEFAULT, "_IO_file_jumps"), dlsym(RTLD_DEFAULT, "_IO_wfile_jumps")};
        objects_walk(patch_tables, tables);
    }
}
