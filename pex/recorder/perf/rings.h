/* The rings that inherited perf events write to. Such an event can have a ring only if it keeps to one processor. So
 * each thread that is followed has events for each processor, and those of all threads share that processor's rings. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>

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
    size_t sizes[3]; /* Powers of two, the most important first. They are halved where locked memory is scarce. */
    size_t smallest;
    size_t total;        /* What all processors' rings should stay within, however much there is. 0 for any. */
    size_t release_step; /* So much is read before the kernel is given the room back. */
    int longest_wait_ms;
};

struct rings {
    struct ring_plan plan;
    bool is_memory_scarce;
    int processor_count; /* One more than the highest number of an online processor. */
    bool *is_online;
    int count;
    struct ring *all;      /* Processor by processor. */
    struct pollfd *owners; /* The event that each ring belongs to. */
    struct pollfd *events; /* The events of the threads that are followed. */
    size_t event_count;
};

/* Returns 0, or an errno. Close the rings in either case. */
int rings_open(struct rings *rings, struct ring_plan plan);
/* Closes the events too. Closing twice does no harm. */
void rings_close(struct rings *rings);

/* Opens an event whose records have a stamp. Returns its descriptor, or -1. */
int rings_open_event(struct perf_event_attr event, pid_t tid, int processor);
/* Adds the event to `events` for each processor, writing to that processor's ring of this index. The event counts for
 * the thread and all that it goes on to start. With tid 0 it counts only for the programs that the calling thread will
 * spawn. `filter` may be NULL. Returns 0, or an errno. */
int rings_follow(struct rings *rings, struct perf_event_attr event, const char *filter, pid_t tid, int index);
/* Closes all but the first `kept` of the events. */
void rings_close_events(struct rings *rings, size_t kept);

/* Waits until a ring has much in it, or a short while has passed. */
void rings_wait(struct rings *rings);
uint64_t ring_backlog(const struct ring *ring);
/* Passes over all that the ring holds. */
void ring_skip(struct ring *ring);

typedef void record_visitor(void *context, const struct perf_event_header *record, struct stamp stamp, int ring);
/* Visits the records up to a time, in order of time. */
void rings_drain(struct rings *rings, uint64_t until_ns, record_visitor *visit, void *context);

/* A flag for each number below `count`, up to the last processor that is online. A virtual machine may have hundreds
 * more that could be plugged in. The caller frees the flags. */
bool *processors_online(int *count);
