/* What the interposers of file operations share with the other ways in which those are made. */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "agent/calls/file_io.h"
#include "agent/core/agent.h"

static inline enum io_operation io_of_write(int flags) {
    return flags & (RWF_DSYNC | RWF_SYNC) ? IO_SYNCED_WRITE : IO_WRITE;
}

static inline enum io_operation io_of_msync(int flags) {
    return flags & MS_SYNC ? IO_SYNC : IO_HINT;
}

static inline enum io_operation io_of_range_sync(unsigned flags) {
    return flags & ~SYNC_FILE_RANGE_WRITE ? IO_SYNC : IO_HINT;
}

/* At the end of its input, a copy has only read. */
static inline void io_count_copy(int from, int to, ssize_t bytes) {
    file_io_count(from, IO_READ, bytes);
    file_io_count(to, IO_WRITE, bytes ? bytes : -1);
}

/* Whether the C library's own calls of `read` or `write` are counted where they arrive. It has other functions for a
 * stream that may not be cancelled. */
bool io_sees_inner_calls(enum io_operation what, bool may_be_cancelled);

/* Starts counting the file operations of stdio. */
void streams_watch(void);

typedef long system_call_function(long number, long a, long b, long c, long d, long e, long f);
/* Whether a call of the C library's `syscall` is a file operation, and a session is collecting. */
bool raw_io_is_wanted(long number);
/* Makes such a call through `real`, and counts and traces it as the function of the same name would be. */
long raw_io_call(system_call_function *real, long number, long a, long b, long c, long d, long e, long f);
