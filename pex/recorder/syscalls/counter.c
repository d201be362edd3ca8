/* The thread of the runner that counts system calls. It is built into a library of its own, so that it has its own
 * store and tree, and never waits for the sampler. Its functions return 0, or the error's number. */
#include <time.h>

#include "recorder/core/memory.h"
#include "recorder/core/tree.h"
#include "recorder/perf/reader.h"
#include "recorder/syscalls/stacks.h"
#include "recorder/syscalls/tally.h"

static void take(const struct perf_event_header *record, struct stamp stamp, int ring) {
    bool is_long = ring % RINGS_EACH == LONG_RING;
    if (record->type == PERF_RECORD_SAMPLE)
        tally_sample((const struct sample *)record, &stamp, ring / RINGS_EACH, is_long);
    else if (record->type != PERF_RECORD_LOST)
        tasks_note(record, &stamp, ring / RINGS_EACH);
    else if (!is_long)
        store->lost += ((const uint64_t *)(record + 1))[1];
}

/* A change of state takes effect here. Whoever makes one waits until `settled_ns` has passed it. */
static void catch_up(void) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint32_t next = __atomic_load_n(&store->state, __ATOMIC_ACQUIRE);
    if (!events_drain(now, take))
        store->remarks |= RING_FULL;
    reader_state = next;
    tally_is_on = next == COLLECTING;
    reader_settle(now);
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
    tally_is_on = store->state == COLLECTING;
    error = events_open() ?: reader_start("pex counter", catch_up, events_close);
    if (error) {
        events_close();
        forget();
    }
    return error;
}

/* With 0, the next program that the calling thread spawns. */
EXPORTED int pex_counter_follow(pid_t pid) {
    int error = !reader_lock() ? 0 : pid ? tasks_follow(pid, catch_up) : tasks_follow_launch();
    reader_unlock();
    return error;
}

EXPORTED void pex_counter_end(void) {
    reader_end();
    forget();
}
