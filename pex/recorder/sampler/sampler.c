/* The sampler's thread, and the functions through which the runner steers it. A process has one at a time. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "recorder/sampler/census.h"
#include "recorder/sampler/running.h"
#include "recorder/sampler/tick.h"
#include "recorder/sampler/timers.h"

enum { LONGEST_SLEEP_NS = 5 * MILLISECOND, MOST_AWAITED = 64 };

struct order {
    int32_t pid, is_new;
    uint64_t born;
};

static pthread_t sampler;
static int orders[2] = {-1, -1};
static bool is_dismissed;

static enum session_state present_state(void) {
    return __atomic_load_n(&is_dismissed, __ATOMIC_RELAXED) ? STOPPED
                                                            : __atomic_load_n(&store->state, __ATOMIC_RELAXED);
}

/* Till then, or till there is an order, or a snapshot that Python's stack has to be read for. */
static void sleep_until(uint64_t time_ns) {
    struct pollfd awaited[MOST_AWAITED] = {{.fd = orders[0], .events = POLLIN}};
    struct thread *owners[MOST_AWAITED];
    size_t count = 1;
    for (const struct job *job = jobs; job; job = job->next)
        for (struct thread *thread = job->python.image ? job->threads : NULL; thread; thread = thread->next)
            if (thread->source == FROM_BOTH && thread->events.ring && !thread->has_hung_up && count < MOST_AWAITED) {
                owners[count] = thread;
                awaited[count++] = (struct pollfd){.fd = thread->events.descriptor, .events = POLLIN};
            }
    struct timespec pause = {0, clamp(time_ns - store_time(), 0, LONGEST_SLEEP_NS)};
    if (ppoll(awaited, count, &pause, NULL) <= 0)
        return;
    for (size_t at = 1; at < count; at++) {
        owners[at]->has_hung_up = awaited[at].revents & ~POLLIN;
        owners[at]->was_woken |= awaited[at].revents && running_drain(owners[at]);
    }
    for (struct order order; awaited[0].revents && read(orders[0], &order, sizeof order) == sizeof order;)
        census_adopt(order.pid, order.born, order.is_new && present_state() == COLLECTING);
}

/* A short slice has the scheduler run it at once, even when every processor is busy. Older kernels ignore this. */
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

/* Each interval has its tick at a random moment, so that a program with a rhythm of its own is not always caught at
 * the same point. */
static void *sample(void *unused) {
    uint64_t interval = store->interval_ns, next = 0, due = 0;
    bool was_collecting = false;
    ask_for_punctuality();
    census_begin();
    for (enum session_state state; (state = present_state()) != STOPPED; was_collecting = state == COLLECTING) {
        uint64_t now = store_time();
        if (state != COLLECTING) {
            if (was_collecting)
                tick_pause();
            census_of_newcomers(false);
            due = now + LONGEST_SLEEP_NS;
        } else if (!was_collecting) {
            next = now;
            due = next + mix(now, next) % interval;
        } else if (now >= due) {
            uint64_t ticks = clamp((now - next) / interval, 1, INT32_MAX);
            census_of_newcomers(true);
            tick(ticks);
            next += ticks * interval;
            due = next + mix(now, next) % interval;
        } else if (interval > LONGEST_SLEEP_NS) {
            census_of_newcomers(true);
        }
        store->followed_state = state;
        sleep_until(due);
    }
    tick_pause();
    store->own_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    store->followed_state = STOPPED;
    return unused;
}

/* Whether perf events are allowed here. */
EXPORTED bool pex_sampler_has_events(void) {
    return events_prepare();
}

/* `timer_site` is where launched jobs keep their rings, or empty. So is `pool_path` outside a trace. Returns 0, or the
 * error's number. */
EXPORTED int pex_sampler_start(const char *path, const char *timer_site, const char *pool_path, double cycles_per_ns) {
    int error = store ? EBUSY : store_open(path);
    if (error)
        return error;
    if (*pool_path && (error = pool_open(pool_path, cycles_per_ns))) {
        store_close();
        return error;
    }
    store->remarks |= events_prepare();
    threads_prepare();
    timers_expect_in(timer_site);
    is_dismissed = false;
    error = pipe2(orders, O_CLOEXEC | O_NONBLOCK) ? errno : start_thread(&sampler, "pex sampler", sample);
    if (error) {
        close_file(&orders[0]);
        close_file(&orders[1]);
        pool_close();
        store_close();
    }
    return error;
}

/* `is_new` says that all that the job has used so far belongs to the collection. False if it has to be told again. */
EXPORTED bool pex_sampler_follow(int pid, uint64_t born, bool is_new) {
    struct order order = {pid, is_new, born};
    return write(orders[1], &order, sizeof order) == sizeof order;
}

/* After a start that succeeded. It closes the images' descriptors too, so make the collection first. */
EXPORTED void pex_sampler_end(void) {
    __atomic_store_n(&is_dismissed, true, __ATOMIC_RELAXED);
    pthread_join(sampler, NULL);
    while (jobs) {
        while (jobs->threads)
            thread_remove(jobs->threads);
        job_remove(jobs);
    }
    images_forget();
    tree_forget();
    census_end();
    events_finish();
    timers_expect_in("");
    close_file(&orders[0]);
    close_file(&orders[1]);
    pool_close();
    store_close();
}
