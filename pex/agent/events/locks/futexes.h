/* Locks that a program builds on futexes itself, as Rust does, and reaches through the C library's `syscall`. */
#pragma once

#include "agent/events/trace.h"
#include "agent/interposers/io/io.h"

HOT bool futex_is_wanted(long number) {
    return number == SYS_futex && trace_kinds & (BIT(EVENT_WAIT) | BIT(EVENT_HOLD));
}

long futex_call(system_call_function *real, long word, long operation, long c, long d, long e, long f);

/* Records the waits for locks in which the job's other threads are as the agent joins it. */
void futexes_survey(void);

struct futex_wait {
    uintptr_t word; /* 0 if the thread does not wait on a futex. */
    uint32_t operation, value;
    bool is_restarted; /* The kernel has resumed the thread's call, and does not say whether it is a futex's. */
};

/* What the kernel says of another thread of this job. */
struct futex_wait futex_wait_of(pid_t tid);
