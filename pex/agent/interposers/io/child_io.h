/* The I/O of a child that is reaped. A child without the agent has told nobody of it.
 *
 * The figure is by the kernel's count, with that of the children that it reaped itself, and all zero if it cannot be
 * known. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "agent/core/agent.h"

/* A reading of the I/O that the process has and none of its threads has: that of reaped children and ended threads. */
struct departed_io {
    bool is_known;
    uint64_t threads; /* A digest that changes when a thread starts or ends. */
    long child_faults;
    uint32_t descriptor_threads;
    struct thread_io {
        pid_t tid;
        struct file_io io;
    } reader; /* The thread that took the reading, with its last counters, if that was one of `with_descriptors`. */
    struct file_io io;
};

/* The I/O of the child that `reap` takes without sleeping, if it returns true. It fills in `usage`. */
struct file_io child_io_across(bool (*reap)(void *argument), void *argument, const struct rusage *usage);

/* The pid of a process whose threads are to call `child_io_await_holder` after each read and write, or 0. */
SHARED pid_t child_io_holder;
void child_io_await_holder(void);

struct departed_io departed_io(void);
/* The I/O of the child with this usage, which has been reaped since the reading, if no thread has started or ended. */
struct file_io child_io_since(const struct departed_io *before, const struct rusage *usage);
/* Call this before a thread is made, as one may start and end between two readings. */
void child_io_expect_thread(void);

/* The I/O of the child that has just been reaped, if `is_single_threaded`. That needs no reading before the wait. */
struct file_io child_io_when_unthreaded(const struct rusage *usage);

/* The I/O of a child that is not reaped yet. False if it cannot be read: most kernels show that to root alone. */
bool zombie_io(pid_t child, struct file_io *io);

/* For a process that is about to become such a program: what the kernel has counted for it alone, with this reading. */
struct file_io io_before_exec(void);
