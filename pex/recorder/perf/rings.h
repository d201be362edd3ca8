/* The rings that inherited perf events write to. Such an event can have a ring only if it keeps to one processor. So
 * each thread that is followed has events for each processor, and those of all threads share that processor's rings. */
#pragma once

#include <linux/perf_event.h>

#include "recorder/core/base.h"

/* Which thread a record is of, and when, and through which event it came. */
struct stamp {
    int32_t pid, tid;
    uint64_t time_ns, event;
};

/* Every sample begins so. */
struct sample {
    struct perf_event_header header;
    uint64_t event;
    int32_t pid, tid;
    uint64_t time_ns;
};

/* The kernel reports a loss only with the next record that it has room for, and there may be none. So the backlogs are
 * kept, as the only other sign of one. */
struct ring {
    struct perf_event_mmap_page *page; /* NULL if the processor is offline. */
    uint64_t size, head, tail, released;
    uint64_t latest_backlog; /* At the start of the last drain that found something new. */
    uint64_t largest_backlog;
    const struct perf_event_header *record; /* The next one. */
    struct stamp stamp;
    uint64_t *joined; /* For a record that wraps around the end. */
};

struct ring_plan {
    int each;        /* Rings for each processor. */
    size_t sizes[3]; /* Powers of two, the largest first. They are halved where locked memory is scarce. */
    size_t smallest;
    size_t total;        /* What all processors' rings should stay within, however much there is. 0 for any. */
    size_t release_step; /* So much is read before the kernel is given the room back. */
    int longest_wait_ms;
};

SHARED int processor_count; /* One more than the highest number of an online processor. */
SHARED struct ring *rings;  /* Processor by processor. */

/* Returns 0, or the error's number. Close them in either case. */
int rings_open(struct ring_plan plan);
void rings_close(void);

/* Opens an event whose records have a stamp. Returns its descriptor, or -1. */
int rings_open_event(struct perf_event_attr event, pid_t tid, int processor);
/* Sends the event's records to that ring. A failure sets errno. */
bool rings_connect(int event, int ring);

/* Until a ring has much in it, or a short while has passed. */
void rings_wait(void);
uint64_t ring_backlog(const struct ring *ring);
/* Passes over all that it holds. */
void ring_skip(struct ring *ring);

typedef void record_visitor(const struct perf_event_header *record, struct stamp stamp, int ring);
/* Visits the records up to then, in order of time. */
void rings_drain(uint64_t until_ns, record_visitor *visit);
