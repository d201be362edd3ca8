/* Learning from /proc why a thread sleeps. */
#pragma once

#include "abi/causes.h"
#include "recorder/core/base.h"

/* The system call in which a thread sleeps, from its `syscall` file. */
struct sleeping_call {
    bool is_known; /* There is none in a page fault, and the file may be out of reach. */
    uint32_t number;
    long arguments[5];
};

/* The descriptors that one call watches. */
struct watched {
    bool is_loop; /* It is an event loop's, which may have one socket pair of its own. */
    bool has_wake_ups;
    int count;
    unsigned causes; /* A bit for each. */
};

/* What a thread's latest epoll instance watches. The kernel lists all its descriptors to tell of any. */
struct epoll_cache {
    int descriptor;
    struct watched watched;
    uint64_t until_ns;
};

struct thread;

/* `memory_look_at` may be called meanwhile. */
enum cause cause_of_sleep(struct thread *thread, const struct sleeping_call *call);
