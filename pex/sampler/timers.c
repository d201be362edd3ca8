/* Reading a job's ring of snapshots. The job can write anything there, so it is read and never mapped. */
#include "timers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "timer/ring.h"
#include "running.h"

enum { MOST_OVERRUNS = 1000 };

static char folder[PATH_MAX - 64];

void timers_expect_in(const char *site) {
    snprintf(folder, sizeof folder, "%s", site);
}

/* A ring is read through its descriptor, and its name is left free for the job's next program. */
static void look_for_ring(struct job *job) {
    char path[PATH_MAX];
    struct stat file;
    snprintf(path, sizeof path, "%s/%d-%lu.ring", folder, job->entry->own_pid, job->entry->born);
    int ring = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (ring >= 0 && !fstat(ring, &file) && S_ISREG(file.st_mode)) {
        unlink(path);
        job->timer_ring = ring;
        job->timer_samples_read = 0;
        space_refresh(&job->space);
    } else {
        close_file(&ring);
    }
}

static void take_snapshot(struct job *job, const struct timer_snapshot *taken) {
    struct thread *thread = job->threads;
    while (thread && thread->own_tid != taken->tid)
        thread = thread->next;
    if (!thread || !thread->has_schedule || thread->is_cold) /* Its time is not being counted. */
        return;
    struct snapshot snapshot = {.registers.known = ALL_REGISTERS,
                                .stack = taken->stack,
                                .stack_size = clamp(taken->stack_size, 0, sizeof taken->stack),
                                .time_ns = store_time(),
                                .weight = clamp(taken->intervals, 1, MOST_OVERRUNS)};
    memcpy(snapshot.registers.values, taken->registers, sizeof taken->registers);
    store->remarks |= USED_TIMERS;
    thread->was_woken = true;
    running_take(thread, &snapshot);
}

void timers_drain(struct job *job) {
    static struct timer_snapshot taken;
    if (*folder && job->timer_ring < 0)
        look_for_ring(job);
    uint64_t begun, number;
    if (job->timer_ring < 0 || pread(job->timer_ring, &begun, sizeof begun, 0) != sizeof begun)
        return;
    if (begun - job->timer_samples_read > TIMER_SLOTS)
        job->timer_samples_read = begun - TIMER_SLOTS;
    for (; job->timer_samples_read != begun; job->timer_samples_read++) {
        off_t at = offsetof(struct timer_ring, slots) + job->timer_samples_read % TIMER_SLOTS * sizeof taken;
        bool is_whole = pread(job->timer_ring, &taken, sizeof taken, at) == sizeof taken &&
                        pread(job->timer_ring, &number, sizeof number, at) == sizeof number &&
                        taken.number == job->timer_samples_read + 1 && number == taken.number;
        if (is_whole)
            take_snapshot(job, &taken);
        else if (job->timer_samples_read + 1 == begun) /* It is still being written. */
            break;
    }
}
