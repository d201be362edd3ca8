/* A thread's perf event: a timer on its CPU time that copies its registers and stack into a ring. */
#pragma once

#include "recorder/sampler/sampler.h"
#include "recorder/sampler/turns.h"

struct events {
    struct sampler *sampler;
    int descriptor, first_sample; /* -1 if there is none. */
    struct perf_event_mmap_page *ring;
    size_t size, wanted_size;
    uint64_t period_ns;
    struct turn turn;    /* The event keeps it up if it `wakes`. */
    bool wakes;          /* Each sample makes the descriptor ready, which costs the thread a second interrupt. */
    bool has_overflowed; /* Since this was last cleared. */
};

#define NO_EVENTS(owner) ((struct events){.sampler = (owner), .descriptor = -1, .first_sample = -1})

/* Learns what perf events are allowed to do. The kernel takes long over the first, so one stays open from here on. */
enum store_remark events_prepare(void);
void events_finish(void);

bool events_open(struct events *events, pid_t tid, uint64_t period_ns);
void events_close(struct events *events);
void events_set_period(struct events *events, uint64_t period_ns);
/* The first period's sample comes at its end. This asks for one more, at once. */
void events_sample_now(struct events *events, pid_t tid);

/* Brings `turn` up to date. True if it cannot, as other records come first. */
bool events_have_more(struct events *events);

/* Straight after a sample: when the thread ran on, if the sample cost it its processor. Else 0. */
uint64_t events_still_until(const struct events *events, uint64_t sample_ns);

enum news { NO_EVENT, SAMPLE_EVENT, EXEC_EVENT };

/* The next sample or exec in the ring. New mappings go into the space on the way. The snapshot is good until the next
 * call. */
enum news events_next(struct events *events, struct space *space, struct snapshot *snapshot);
