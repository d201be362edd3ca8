/* The thread of the runner that counts system calls. It is built into a library of its own, so that it has its own
 * store and tree, and never waits for the sampler. Its functions return 0, or the error's number. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "memory.h"
#include "svc/stacks.h"
#include "svc/tally.h"
#include "tree.h"

enum { NICENESS = -15 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static bool is_running, is_ending;
static uint32_t state;

static void take(const struct perf_event_header *record, const struct stamp *stamp, int processor, bool is_long) {
    if (record->type == PERF_RECORD_SAMPLE)
        tally_sample(stamp, processor, is_long);
    else if (record->type != PERF_RECORD_LOST)
        tasks_note(record, stamp, processor);
    else if (!is_long)
        store->lost += ((const uint64_t *)(record + 1))[1];
}

/* A change of state takes effect here. Whoever makes one waits until `settled_ns` has passed it. */
static void catch_up(void) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint32_t next = __atomic_load_n(&store->state, __ATOMIC_ACQUIRE);
    if (!events_drain(now, take))
        store->remarks |= RING_FULL;
    state = next;
    tally_is_on = state == COLLECTING;
    __atomic_store_n(&store->settled_ns, state == STOPPED ? UINT64_MAX : now, __ATOMIC_RELEASE);
}

static void unlock(void *unused) {
    (void)unused;
    is_running = false;
    events_close();
    pthread_mutex_unlock(&lock);
}

static void *count(void *unused) {
    setpriority(PRIO_PROCESS, syscall(SYS_gettid), NICENESS); /* A full ring drops calls. */
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(unlock, NULL); /* It also ends if memory runs out. */
    while (state != STOPPED && !is_ending) {
        pthread_mutex_unlock(&lock);
        events_wait();
        pthread_mutex_lock(&lock);
        catch_up();
    }
    pthread_cleanup_pop(true);
    return unused;
}

static void forget(void) {
    tasks_forget();
    stacks_forget();
    tree_forget();
    images_forget();
    store_close();
}

EXPORTED int pex_counter_try(const struct tracepoints *found) {
    tracepoints = *found;
    return events_try();
}

EXPORTED int pex_counter_start(const char *path, const struct tracepoints *found) {
    int error = store_open(path);
    if (error)
        return error;
    memory_look_at(-1); /* By the time a record is read, the job's memory has changed. */
    tracepoints = *found;
    state = store->state;
    tally_is_on = state == COLLECTING;
    is_ending = false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&lock);
    error = events_open() ?: pthread_create(&thread, NULL, count, NULL);
    is_running = !error;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        events_close();
        forget();
    }
    return error;
}

/* With 0, the next program that the calling thread spawns. */
EXPORTED int pex_counter_follow(pid_t pid) {
    pthread_mutex_lock(&lock);
    int error = !is_running ? 0 : pid ? tasks_follow(pid, catch_up) : tasks_follow_launch();
    pthread_mutex_unlock(&lock);
    return error;
}

EXPORTED void pex_counter_end(void) {
    __atomic_store_n(&is_ending, true, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    forget();
}
