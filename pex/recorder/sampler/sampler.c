/* The sampler: the recorder that reads the stacks of its jobs' threads at each interval. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "recorder/sampler/running.h"

enum { LONGEST_SLEEP_NS = 5 * MILLISECOND };

struct follow_request {
    int32_t pid, is_new;
    uint64_t born;
};

static enum session_state present_state(const struct recorder *recorder) {
    return recorder_is_ending(recorder) ? STOPPED : recorder_session_state(recorder);
}

uint64_t sampler_cpu_ns(const struct sampler *sampler) {
    return clock_ns(CLOCK_THREAD_CPUTIME_ID) + visitors_cpu_ns(sampler->visitors);
}

/* Wakes early for a request from the runner. */
static void sleep_until(struct sampler *sampler, uint64_t time_ns) {
    struct timespec pause = {0, clamp(time_ns - store_time(&sampler->recorder.store), 0, LONGEST_SLEEP_NS)};
    if (ppoll(&(struct pollfd){.fd = sampler->requests[0], .events = POLLIN}, 1, &pause, NULL) <= 0)
        return;
    for (struct follow_request request; read(sampler->requests[0], &request, sizeof request) == sizeof request;)
        census_adopt(sampler, request.pid, request.born,
                     request.is_new && present_state(&sampler->recorder) == COLLECTING);
}

/* A short slice has the scheduler run the sampler at once, even when every processor is busy. Older kernels ignore
 * this. */
static void ask_for_punctuality(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } wish = {0};
    if (!syscall(SYS_sched_getattr, 0, &wish, sizeof wish, 0) && wish.policy == SCHED_OTHER) {
        wish.slice_ns = MILLISECOND / 10;
        syscall(SYS_sched_setattr, 0, &wish, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}

/* Each interval has its tick at a random time, so that a program with a rhythm of its own is not always caught at
 * the same point. */
static void sample(struct recorder *recorder) {
    struct sampler *sampler = (struct sampler *)recorder;
    struct store *store = &recorder->store;
    uint64_t interval = store->interval_ns, next = 0, due = 0, slept_ns = 0;
    bool was_collecting = false;
    ask_for_punctuality();
    memory_use(&sampler->memory);
    census_begin(&sampler->census);
    for (enum session_state state; (state = present_state(recorder)) != STOPPED; was_collecting = state == COLLECTING) {
        uint64_t now = store_time(store);
        /* Jobs that were asked for before the last sleep are under watch after a tick. A slow one is not waited for. */
        bool settles = state != COLLECTING || (was_collecting && now >= due) || interval > LONGEST_SLEEP_NS;
        if (state != COLLECTING) {
            if (was_collecting)
                tick_pause(sampler);
            census_of_newcomers(sampler, false);
            due = now + LONGEST_SLEEP_NS;
        } else if (!was_collecting) {
            next = now;
            due = next + mix(now, next) % interval;
        } else if (now >= due) {
            uint64_t ticks = clamp((now - next) / interval, 1, INT32_MAX);
            census_of_newcomers(sampler, true);
            sampler->due_ns = due;
            sampler->woken_ns = now;
            tick(sampler, ticks);
            next += ticks * interval;
            due = next + mix(now, next) % interval;
        } else if (interval > LONGEST_SLEEP_NS) {
            census_of_newcomers(sampler, true);
            tick_take_visits(sampler);
        }
        store->header->followed_state = state;
        if (settles)
            store->header->settled_ns = slept_ns;
        slept_ns = clock_ns(CLOCK_MONOTONIC);
        sleep_until(sampler, due);
    }
    tick_pause(sampler);
    store->header->own_cpu_ns = sampler_cpu_ns(sampler);
    store->header->followed_state = STOPPED;
}

static int probe(const struct recorder_config *config) {
    (void)config;
    return events_prepare() ? 0 : errno;
}

/* Each time that a process with threads outgrows its table, it waits for an RCU grace period. That can take a tenth of
 * a second on a busy machine, in which nothing would be sampled. */
static void grow_descriptor_table(int any) {
    enum { DESCRIPTORS = 4096 };
    int highest = fcntl(any, F_DUPFD_CLOEXEC, (int)clamp(sysconf(_SC_OPEN_MAX), 1, DESCRIPTORS) - 1);
    close_file(&highest);
}

static int open_sampler(struct recorder *recorder, const struct recorder_config *config) {
    struct sampler *sampler = (struct sampler *)recorder;
    sampler->unwinder.cache.store = &recorder->store;
    sampler->requests[0] = sampler->requests[1] = sampler->census.load_file = -1;
    recorder->store.header->remarks |= events_prepare();
    threads_prepare(sampler);
    sampler->timer_folder = timers_open(config->timer_site);
    if (pipe2(sampler->requests, O_CLOEXEC | O_NONBLOCK))
        return errno;
    grow_descriptor_table(sampler->requests[0]);
    return 0;
}

/* EAGAIN means that the pipe is full, and the runner has to ask again. */
static int follow(struct recorder *recorder, pid_t pid, uint64_t born, bool is_new) {
    struct follow_request request = {pid, is_new, born};
    return write(((struct sampler *)recorder)->requests[1], &request, sizeof request) < 0 ? errno : 0;
}

static void close_sampler(struct recorder *recorder) {
    struct sampler *sampler = (struct sampler *)recorder;
    for (struct job *job; (job = first_job(sampler)); job_remove(job))
        while (first_thread(job))
            thread_remove(first_thread(job));
    visitors_end(&sampler->visitors);
    for (struct host *host; (host = sampler->free_hosts); free(host))
        sampler->free_hosts = host->next_free;
    images_forget(&sampler->unwinder.cache);
    events_finish();
    close_file(&sampler->census.load_file);
    close_file(&sampler->timer_folder);
    close_file(&sampler->requests[0]);
    close_file(&sampler->requests[1]);
}

const struct recorder_type SAMPLER_TYPE = {
    .thread_name = "pex sampler",
    .size = sizeof(struct sampler),
    .probe = probe,
    .open = open_sampler,
    .run = sample,
    .follow = follow,
    .close = close_sampler,
};
