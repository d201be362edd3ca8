/* The perf events of a trace. Each processor has one ring for them. */
#pragma once

#include "recorder/perf/rings.h"

#define LIFE_KINDS (BIT(EVENT_FORK) | BIT(EVENT_EXEC) | BIT(EVENT_EXIT) | BIT(EVENT_LOAD))

struct fault_record {
    struct sample sample;
    uint64_t address, convention, instruction;
};

/* These return 0, or the error's number. `kinds` has a bit for each kind of event that is wanted. */
int events_open(uint64_t kinds);
/* The thread and all that it goes on to make. With 0, the next program that the calling thread spawns. */
int events_follow(pid_t tid);
void events_close(void);

/* Whether it is one of the events for major faults. Those bring no other records. */
bool events_is_major(uint64_t event);
/* Closes the events whose threads and their descendants have all ended. */
void events_sweep(void);
/* Visits the records up to then in order of time. False if a ring has lost some, and not said how many. */
bool events_drain(uint64_t until_ns, record_visitor *visit);
