/* Counting a file operation that has just succeeded, for the job and for the procedure that made it. */
#pragma once

#include <sys/types.h>

enum io_operation {
    IO_READ,
    IO_WRITE,        /* Synchronous or not, by the way the file was opened. */
    IO_SYNCED_WRITE, /* The call itself asked to wait. */
    IO_SYNC,
    IO_HINT,
    IO_QUEUED_READ,
    IO_QUEUED_WRITE,
};

/* For an operation that has no descriptor. */
enum { IO_ANY_FILE = -1 };

/* Does nothing if `bytes` is negative, or `fd` is a pipe, a socket or a terminal. Keeps errno. */
void file_io_count(int fd, enum io_operation operation, ssize_t bytes);
