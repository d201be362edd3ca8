/* The system call counter: the recorder that reads the kernel's tracepoints. */
#include "recorder/syscalls/counter.h"

#include <time.h>

static void take_record(void *context, const struct perf_event_header *record, struct stamp stamp, int ring) {
    struct counter *counter = context;
    bool is_long = ring % RINGS_EACH == LONG_RING;
    if (record->type == PERF_RECORD_SAMPLE)
        tally_sample(counter, (const struct sample *)record, &stamp, ring / RINGS_EACH, is_long);
    else if (record->type != PERF_RECORD_LOST)
        lifecycle_note(counter, record, &stamp, ring / RINGS_EACH);
    else if (!is_long)
        counter->reader.recorder.store.header->lost += ((const uint64_t *)(record + 1))[1];
}

/* A change of state takes effect here. Whoever makes one waits until `settled_ns` has passed it. */
static void catch_up(struct ring_reader *reader) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint32_t next = recorder_session_state(&reader->recorder);
    if (!tracepoints_drain((struct counter *)reader, now, take_record))
        reader->recorder.store.header->remarks |= RING_FULL;
    reader->state = next;
    ring_reader_settle(reader, now);
}

static int follow(struct ring_reader *reader, pid_t pid) {
    struct counter *counter = (struct counter *)reader;
    return pid ? lifecycle_follow(counter, pid) : tracepoints_follow(counter, 0);
}

static int open_counter(struct recorder *recorder, const struct recorder_config *config) {
    struct counter *counter = (struct counter *)recorder;
    ring_reader_init(&counter->reader, catch_up, follow);
    counter->unwinder.cache.store = &recorder->store;
    counter->tracepoints = config->tracepoints;
    return tracepoints_open(counter);
}

static void close_counter(struct recorder *recorder) {
    struct counter *counter = (struct counter *)recorder;
    rings_close(&counter->reader.rings);
    for (struct process *process = recorder->tasks.processes; process; process = process->next)
        space_clear(&((struct counted_process *)process)->space);
    images_forget(&counter->unwinder.cache);
}

const struct recorder_type SYSCALL_COUNTER_TYPE = {
    .thread_name = "pex counter",
    .size = sizeof(struct counter),
    .probe = tracepoints_probe,
    .open = open_counter,
    .run = ring_reader_run,
    .follow = ring_reader_follow,
    .close = close_counter,
};
