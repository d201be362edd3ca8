/* The jobs and threads that the kernel tells of. */
#pragma once

#include "recorder/kernel_events/pool.h"
#include "recorder/kernel_events/programs.h"

struct process {
    struct job_entry *entry;
    uint32_t number;
    struct task *tasks;
    struct program program;
};

struct task {
    struct task *next;
    struct process *process;
    pid_t tid;
    char name[16];
    bool is_followed; /* It is certain to have all its events. */
    bool was_preempted;
    uint64_t left_ns; /* When it left its processor. 0 while it is on one. */
    uint64_t fault_ns;
    struct writer writer;
    /* A thread that was followed as it inherited events has them twice. For each processor, the two that count. */
    uint64_t speakers[][2];
};

/* Whether events are recorded, or only kept track of. */
SHARED bool is_recording;

/* These give NULL if there is none, or no room. */
struct process *process_with_pid(pid_t pid);
struct process *process_add(pid_t pid, pid_t parent, uint64_t time_ns);
struct task *task_with_tid(pid_t tid);

struct task *task_add(struct process *process, pid_t tid, const char *name);
void task_rename(struct task *task, const char *name);
/* With its last thread, the process goes too. */
void task_remove(struct task *task);
void task_record(struct task *task, struct event event, uint64_t time_ns);

void processes_visit(void (*visit)(struct process *));
void tasks_forget(void);
