/* The task table: the processes that a recorder follows, and their threads, which the kernel calls tasks.
 *
 * A recorder keeps its own fields in larger structures that begin with these, so it gives their size and gets `void *`.
 * An id that is used again leads to the newest entry. The former entry stays until it is removed. */
#pragma once

#include "recorder/core/store.h"

struct recorder;

struct task_table {
    struct process *processes; /* Newest first. */
    struct map by_pid, by_tid;
    size_t task_count;
};

struct process {
    struct process *next, **link; /* `link` is the pointer that leads to this entry. */
    struct recorder *recorder;
    struct task *tasks; /* Newest first. */
    pid_t pid;
    uint32_t number; /* In the store's table of jobs. */
    struct job_entry *entry;
};

struct task {
    struct task *next, **link;
    struct process *process;
    pid_t tid;
    uint32_t number;                   /* In the store's table of threads. */
    struct thread_entry *entry;        /* NULL if the task is not stored. */
    struct timed_sample_entry *latest; /* The timed sample that a further one of the same stack would extend. */
};

/* These return NULL if there is none. */
void *process_with_pid(const struct recorder *recorder, pid_t pid);
void *task_with_tid(const struct recorder *recorder, pid_t tid);

/* These return a zeroed structure of that size, or NULL if the store is full. `time_ns` is on the monotonic clock. */
void *process_add(struct recorder *recorder, size_t size, pid_t pid, pid_t parent, uint64_t time_ns);
void *task_add(struct process *process, size_t size, pid_t tid, bool is_stored);

void task_remove(struct task *task);
/* Removes the process's tasks too. */
void process_remove(struct process *process);
void tasks_clear(struct task_table *table);
