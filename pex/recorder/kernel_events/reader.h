/* The kernel event reader's context, its fields in the task table, and the functions that its files share. */
#pragma once

#include "recorder/core/proc.h"
#include "recorder/kernel_events/programs.h"
#include "recorder/perf/reader.h"

struct event_reader {
    struct ring_reader base;
    char session_memory[PATH_SIZE + 1]; /* With a slash at its end. */
    bool agent_is_preloaded;
    bool sees_kernel;
    struct map major_events; /* The ids of the perf events for major faults, which bring no other records. */
    bool is_recording;       /* Otherwise the records only keep the task table up to date. */
    uint64_t loss_ns;        /* When a ring last dropped records. */
    uint64_t chores_ns;      /* When the work that is done once a second is next due. */
    /* A thread that is born up to this time may have only some of the events that were being opened for its parent. */
    uint64_t unsettled_until_ns;
};

struct traced_process {
    struct process process;
    struct event_reader *reader;
    struct program program;
};

struct traced_task {
    struct task task;
    struct traced_process *job;
    char name[TASK_NAME_SIZE];
    bool is_followed; /* The thread is certain to have all its events. */
    bool was_preempted;
    uint64_t left_ns; /* When the thread left its processor. 0 while it is on one. */
    uint64_t fault_ns;
    struct writer writer;
    uint64_t chosen_events[][2]; /* For each processor, the ordinary and the major one. See `is_chosen_event`. */
};

/* tasks.c */
/* Each of these replaces any entry that had its id. The first returns NULL if there is no room. */
struct traced_process *traced_process_add(struct event_reader *reader, pid_t pid, pid_t parent, uint64_t time_ns);
struct traced_task *traced_task_add(struct traced_process *job, pid_t tid, const char *name);
/* With its last thread, the process goes too. */
void traced_task_remove(struct traced_task *task);

void task_rename(struct traced_task *task, const char *name);
void task_record(struct traced_task *task, struct event event, uint64_t time_ns);

static inline uint64_t ticks_at(struct event_reader *reader, uint64_t time_ns) {
    return pool_ticks(&reader->base.recorder.pool, time_ns);
}

/* events.c */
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
/* Takes the records in, up to a time, in order of time. False if a ring has lost some, and not said how many. */
bool kernel_events_drain(struct event_reader *reader, uint64_t until_ns);

/* records.c */
record_visitor records_take;
