/* The arguments of libpexrecorder.so's functions, which are in recorder/api.c. */
#pragma once

#include <stdint.h>

enum recorder_kind { SAMPLER, SYSCALL_COUNTER, KERNEL_EVENT_READER };

/* Each tracepoint's id, and the offsets of fields in its data, in the order of collectors/syscalls/tracepoint.py. */
struct tracepoints {
    uint32_t sys_enter, sys_enter_id;
    uint32_t sys_exit, sys_exit_id, sys_exit_ret;
    uint32_t rss_stat, rss_stat_mm_id, rss_stat_member, rss_stat_size;
};

enum { PATH_SIZE = 4096 };

struct recorder_config {
    char store[PATH_SIZE]; /* A file that has only its header so far. */
    char pool[PATH_SIZE];  /* Where a trace's events go. Empty if the recorder writes none. */
    double cycles_per_ns;  /* Of the session's clock. 0 if that is the monotonic clock. */
    /* For the sampler: */
    char timer_site[PATH_SIZE]; /* Where launched jobs keep their timers' rings. Empty if they have no timers. */
    /* For the system call counter: */
    struct tracepoints tracepoints;
    /* For the kernel event reader: */
    char session_memory[PATH_SIZE]; /* The session's directory in shared memory. */
    uint8_t agent_is_preloaded;     /* The jobs hand the agent on to the programs that they start. */
};
