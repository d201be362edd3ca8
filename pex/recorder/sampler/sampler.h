/* The sampler's context. */
#pragma once

#include "abi/timer_ring.h"
#include "recorder/core/memory.h"
#include "recorder/core/recorder.h"
#include "runtimes/native/recorder/unwind.h"

struct sampler {
    struct recorder recorder;
    struct unwinder unwinder;
    struct memory memory;
    int requests[2]; /* A pipe through which the runner names the jobs to follow. */

    bool has_schedstat;
    int64_t schedule_lag_ns; /* How far the kernel's account of a thread's CPU time can lag. */
    uint64_t tick_count;
    size_t dormant_count; /* Of jobs, at the last tick. */

    struct census {
        int load_file; /* /proc/loadavg. */
        pid_t last_id, own_tid;
        pid_t unborn_id;      /* An id that was given out, but has not shown in /proc yet. */
        uint64_t given_up_ns; /* When the wait for `unborn_id` ends. */
    } census;

    size_t ring_count;
    uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* The latest record that was taken from a perf ring. */

    int timer_folder; /* The directory of the timers' rings, or -1. */
    struct timer_snapshot timer_snapshot;
};
