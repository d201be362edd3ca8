/* The kernel's tracepoints, as the runner finds them for the recorder. */
#pragma once

#include <stdint.h>

/* Each tracepoint's id, and the offsets of fields in its data. collectors/syscalls/tracepoint.py declares the same. */
struct tracepoints {
    uint32_t sys_enter, sys_enter_id;
    uint32_t sys_exit, sys_exit_id, sys_exit_ret;
    uint32_t rss_stat, rss_stat_mm_id, rss_stat_member, rss_stat_size;
};
