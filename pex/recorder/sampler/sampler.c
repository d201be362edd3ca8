/* The sampler: the recorder that reads the stacks of its jobs' threads at each interval. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "recorder/sampler/running.h"

enum { LONGEST_SLEEP_NS = 5 * MILLISECOND, MOST_AWAITED = 64 };

struct follow_request {
    int32_t pid, is_new;
    uint64_t born;
};

static enum session_state present_state(const struct recorder *recorder) {
    return recorder_is_ending(recorder) ? STOPPED : recorder_session_state(recorder);
}

/* Wakes early for a request from the runner, or for a snapshot that a managed stack has to be read for. */
static void sleep_until(struct sampler *sampler, uint64_t time_ns) {
    const struct store *store = &sampler->recorder.store;
    struct pollfd awaited[MOST_AWAITED] = {{.fd = sampler->requests[0], .events = POLLIN}};
    struct thread *owners[MOST_AWAITED];
    size_t count = 1;
    for (const struct job *job = first_job(sampler); job; job = next_job(job))
        for (struct thread *thread = job->is_managed ? first_thread(job) : NULL; thread; thread = next_thread(thread))
            if (thread->source == FROM_BOTH && thread->events.ring && !thread->has_hung_up && count < MOST_AWAITED) {
                owners[count] = thread;
                awaited[count++] = (struct pollfd){.fd = thread->events.descriptor, .events = POLLIN};
            }
    struct timespec pause = {0, clamp(time_ns - store_time(store), 0, LONGEST_SLEEP_NS)};
    if (ppoll(awaited, count, &pause, NULL) <= 0)
        return;
    for (size_t at = 1; at < count; at++) {
        owners[at]->has_hung_up = awaited[at].revents & ~POLLIN;
        owners[at]->was_woken |= awaited[at].revents && running_drain(owners[at]);
    }
    for (struct follow_request request;
         awaited[0].revents && read(sampler->requests[0], &request, sizeof request) == sizeof request;)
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
    uint64_t interval = store->interval_ns, next = 0, due = 0;
    bool was_collecting = false;
    ask_for_punctuality();
    memory_use(&sampler->memory);
    census_begin(&sampler->census);
    for (enum session_state state; (state = present_state(recorder)) != STOPPED; was_collecting = state == COLLECTING) {
        uint64_t now = store_time(store);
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
        }
        store->header->followed_state = state;
        sleep_until(sampler, due);
    }
    tick_pause(sampler);
    store->header->own_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    store->header->followed_state = STOPPED;
}

static int probe(const struct recorder_config *config) {
    (void)config;
    return events_prepare() ? 0 : errno;
}

static int open_sampler(struct recorder *recorder, const struct recorder_config *config) {
    struct sampler *sampler = (struct sampler *)recorder;
    sampler->unwinder.cache.store = &recorder->store;
    sampler->requests[0] = sampler->requests[1] = sampler->census.load_file = -1;
    recorder->store.header->remarks |= events_prepare();
    threads_prepare(sampler);
    sampler->timer_folder = timers_open(config->timer_site);
    return pipe2(sampler->requests, O_CLOEXEC | O_NONBLOCK) ? errno : 0;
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
