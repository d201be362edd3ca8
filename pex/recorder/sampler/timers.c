/* Where perf events are forbidden: reading the snapshots that a launched job's agent takes of itself. The job can write
 * anything in its ring, so the ring is read and never mapped. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/sampler/running.h"

enum { MOST_OVERRUNS = 1000 };

/* The lock tells a job that its ring would be read. */
int timers_open(const char *site) {
    int folder = *site ? open_file("%s", site) : -1;
    if (folder >= 0)
        flock(folder, LOCK_EX);
    return folder;
}

/* A ring is read through its descriptor, and its name is left free for the job's next program. */
static bool look_for_ring(struct job *job) {
    char name[64];
    struct stat file;
    snprintf(name, sizeof name, "%d-%lu.ring", job->process.entry->own_pid, job->process.entry->born);
    int ring = openat(job->sampler->timer_folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (ring >= 0 && !fstat(ring, &file) && S_ISREG(file.st_mode) && keep_file(job->store, &ring)) {
        unlinkat(job->sampler->timer_folder, name, 0);
        close_file(&job->timer_ring);
        job->timer_ring = ring;
        job->timer_samples_read = 0;
        if (job_has_execed(job))
            running_after_exec(job, NULL);
        space_refresh(&job->space);
    } else {
        close_file(&ring);
    }
    return ring >= 0;
}

static void take_snapshot(struct job *job, const struct timer_snapshot *taken) {
    struct thread *thread = first_thread(job);
    while (thread && thread->own_tid != taken->tid)
        thread = next_thread(thread);
    if (!thread || !thread->has_schedule || thread->is_cold) /* The thread's time is not being counted. */
        return;
    struct snapshot snapshot = {.registers.known = ALL_REGISTERS,
                                .stack = taken->stack,
                                .stack_size = clamp(taken->stack_size, 0, sizeof taken->stack),
                                .time_ns = store_time(job->store),
                                .weight = clamp(taken->intervals, 1, MOST_OVERRUNS)};
    memcpy(snapshot.registers.values, taken->registers, sizeof snapshot.registers.values);
    job->store->header->remarks |= USED_TIMERS;
    thread->had_snapshot = true;
    running_take(thread, &snapshot);
}

static void drain_ring(struct job *job) {
    struct timer_snapshot *taken = &job->sampler->timer_snapshot;
    uint64_t begun, number;
    if (job->timer_ring < 0 || pread(job->timer_ring, &begun, sizeof begun, 0) != sizeof begun)
        return;
    if (begun - job->timer_samples_read > TIMER_SLOTS)
        job->timer_samples_read = begun - TIMER_SLOTS;
    for (; job->timer_samples_read != begun; job->timer_samples_read++) {
        off_t at = offsetof(struct timer_ring, slots) + job->timer_samples_read % TIMER_SLOTS * sizeof *taken;
        bool is_whole = pread(job->timer_ring, taken, sizeof *taken, at) == sizeof *taken &&
                        pread(job->timer_ring, &number, sizeof number, at) == sizeof number &&
                        taken->number == job->timer_samples_read + 1 && number == taken->number;
        if (is_whole)
            take_snapshot(job, taken);
        else if (job->timer_samples_read + 1 == begun) /* The snapshot is still being written. */
            break;
    }
}

void timers_drain(struct job *job) {
    drain_ring(job);
    if (job->sampler->timer_folder >= 0 && look_for_ring(job))
        drain_ring(job);
}
