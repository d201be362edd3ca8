/* The perf events of a trace, and the rings that their records come through. */
#pragma once

#include <linux/perf_event.h>

#include "base.h"

#define BIT(kind) (1ull << (kind))
#define LIFE_KINDS (BIT(EVENT_FORK) | BIT(EVENT_EXEC) | BIT(EVENT_EXIT) | BIT(EVENT_LOAD))

/* Which thread a record is of, and when, and through which event it came. */
struct stamp {
    int32_t pid, tid;
    uint64_t time_ns, event;
};

struct fault_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t time_ns, address, event, convention, instruction;
};

typedef void record_visitor(const struct perf_event_header *record, struct stamp stamp, int processor);

SHARED int processor_count;

/* These return 0, or the error's number. `kinds` has a bit for each kind of event that is wanted. */
int rings_open(uint64_t kinds);
/* The thread and all that it goes on to make. With 0, the next program that the calling thread spawns. */
int rings_follow(pid_t tid);
void rings_close(void);

/* Whether it is one of the events for major faults. Those bring no other records. */
bool rings_is_major(uint64_t event);
/* Closes the events whose threads and their descendants have all ended. */
void rings_sweep(void);
/* For a moment, or until a ring has much in it. */
void rings_wait(void);
/* Visits the records up to then in order of time. False if a ring has lost some, and not said how many. */
bool rings_drain(uint64_t until_ns, record_visitor *visit);
