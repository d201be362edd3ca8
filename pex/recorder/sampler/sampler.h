/* The sampler's context, and the steps of its loop. */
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
    uint64_t due_ns, woken_ns; /* When the latest tick was meant to begin, and when it did. */
    size_t dormant_count;      /* Of jobs, at the last tick. */
    size_t busy_loops; /* Threads whose async tasks had to be read at their latest round. They share the time for it. */
    uint64_t awaits_paid_ns; /* When the rounds so far will have had no more than their share of the time. */
    bool spaces_rounds;

    struct census {
        int load_file; /* /proc/loadavg. */
        pid_t last_id, own_tid;
        pid_t unborn_id;      /* An id that was given out, but has not shown in /proc yet. */
        uint64_t given_up_ns; /* When the wait for `unborn_id` ends. */
    } census;

    struct visitor *visitors;
    struct host *free_hosts;

    size_t ring_count;
    uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* The latest record that was taken from a perf ring. */

    int timer_folder; /* The directory of the timers' rings, or -1. */
    struct timer_snapshot timer_snapshot;
};

struct job;

/* sampler.c */
/* Of the sampler and its visitors. */
uint64_t sampler_cpu_ns(const struct sampler *sampler);

/* tick.c */
/* Looks at every job. `ticks` is 1 unless the sampler is late. */
void tick(struct sampler *sampler, uint32_t ticks);

/* Between ticks that are far apart: names the copied stacks before their code can be freed. */
void tick_take_visits(struct sampler *sampler);

/* At a suspension: takes the last snapshots, and leaves the jobs alone until the next tick. */
void tick_pause(struct sampler *sampler);

/* census.c */
void census_begin(struct census *census);

/* Takes a job that the runner has found, unless it is known, or the pid has passed to another process. */
void census_adopt(struct sampler *sampler, pid_t pid, uint64_t born, bool is_new);

/* Takes what has started since the last call, if it belongs to a job or is a child of one. */
void census_of_newcomers(struct sampler *sampler, bool is_collecting);

/* Lists the job's threads, in case one has been missed. */
void census_of_threads(struct job *job);

/* timers.c */
/* Opens and locks the directory of the rings. Returns its descriptor, or -1 if `site` is empty. */
int timers_open(const char *site);

/* Counts the job's new snapshots. */
void timers_drain(struct job *job);
