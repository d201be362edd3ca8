/* The events of calls that take any descriptor: on a socket, a read is a receive and a write a send. */
#pragma once

#include "agent/calls/file_io.h"
#include "agent/events/io/operation.h"

HOT bool transfers_are_traced(void) {
    return unlikely(trace_kinds & (FILE_KINDS | TRAFFIC_KINDS));
}

/* `operation_end` ends it. */
void transfer_begin(struct operation *operation, int fd, enum io_operation what);

/* A copy inside the kernel is a read and a write. Only one of them has the duration, so that sums stay true. */
struct copy {
    struct operation from, to;
};

void copy_begin(struct copy *copy, int from, int to);
void copy_end(struct copy *copy, ssize_t result);

/* For a read or write that the C library has queued, and will do unseen. */
void transfer_queued(int fd, enum io_operation what, ssize_t bytes);
