/* The perf events of a trace. Each processor has one ring for them. */
#pragma once

#include "recorder/kernel_events/tasks.h"

#define LIFE_KINDS (BIT(EVENT_FORK) | BIT(EVENT_EXEC) | BIT(EVENT_EXIT) | BIT(EVENT_LOAD))

struct fault_record {
    struct sample sample;
    uint64_t address, convention, instruction;
};

/* These return 0, or an errno. */
int kernel_events_open(struct event_reader *reader);
/* Follows the thread and all that it goes on to start. With 0, the next program that the calling thread spawns. */
int kernel_events_follow(struct event_reader *reader, pid_t tid);

/* Closes the events whose threads and their descendants have all ended. */
void kernel_events_sweep(struct rings *rings);
/* Visits the records up to a time, in order of time. False if a ring has lost some, and not said how many. */
bool kernel_events_drain(struct event_reader *reader, uint64_t until_ns, record_visitor *visit);
