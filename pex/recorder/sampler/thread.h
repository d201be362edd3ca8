/* A thread that is being sampled, and what the kernel tells of it without disturbing it. */
#pragma once

#include "recorder/sampler/awaits.h"
#include "recorder/sampler/causes.h"
#include "recorder/sampler/events.h"
#include "recorder/sampler/job.h"
#include "recorder/sampler/visits.h"

/* Where a thread's samples on a processor come from. */
enum source {
    FROM_SNAPSHOTS, /* Of a perf event or the agent's timer. */
    FROM_POLLING,   /* The managed stack is read at each tick. Rare snapshots only watch for extensions. */
    FROM_BOTH,      /* A visit follows each snapshot, and copies the managed stack. */
};

struct schedule {
    uint64_t cpu_ns, queued_ns;
    uint64_t turns;                /* On a processor. 0 where the kernel has no schedstat. */
    uint64_t runnable_ns, read_ns; /* Only without schedstat: for estimating `queued_ns`. */
};

struct thread {
    struct task task;
    struct job *job;
    struct store *store;
    pid_t own_tid; /* In the job's PID namespace. */

    int schedule_file, state_file; /* -1 while the thread is cold. */
    struct schedule schedule;      /* At the last look. */
    bool is_new;                   /* The thread began during collection, and has had no look yet. */
    bool has_schedule;
    uint32_t idle_ticks, patience; /* A thread turns cold when it has slept for longer than its patience. */
    bool is_cold;
    uint64_t looked, looked_ns; /* The tick and the time of the last look. */
    bool had_snapshot;          /* A snapshot has been taken in since the last look. */

    bool is_asleep;
    int32_t sleep_node, cause_node; /* The sleep's stack, and the node below it that counts the sleep's cause. */
    bool may_gain_callers;
    uint32_t still_looks; /* In a row, that found the thread in the same sleep. */
    struct epoll_cache epoll;
    struct open_address sleep_end; /* Where the sleep's stack broke off. New code there has it read again. */
    int32_t running_node;          /* Of the latest reading that found the thread running or ready to. */
    int64_t unsampled_ns;          /* CPU time that no sample stands for yet. */
    int64_t unsampled_queue_ns;
    int64_t queued_asleep_ns; /* Time on the run queue that has been counted as part of a sleep. */
    uint32_t missed_ticks;    /* Since the last sleep, by a late sampler. */
    int64_t unseen_sleep_ns;  /* Since the last sleep: the time on no processor and no run queue. */
    uint32_t carried;         /* The weight of snapshots whose managed stack could not be read in time. */
    struct writer writer;     /* In a trace. */

    enum source source;
    uint64_t leased_ns; /* When the thread last needed FROM_BOTH. */
    struct events events;
    uint64_t next_try_ns; /* For events, after a failure. */
    struct runtime_thread runtimes[MOST_READERS];
    struct visits visits;
    struct awaits awaits;
    uint64_t name_ns; /* When the thread's name is next read. */
    bool is_named_by_runtime;
};

static inline struct thread *first_thread(const struct job *job) {
    return (struct thread *)job->process.tasks;
}

static inline struct thread *next_thread(const struct thread *thread) {
    return (struct thread *)thread->task.next;
}

/* Learns whether the kernel has schedstat. gVisor and kernels without CONFIG_SCHED_INFO have none, or one of zeros. */
void threads_prepare(struct sampler *sampler);

void thread_add(struct job *job, pid_t tid, const struct process_facts *facts, bool is_new);
void thread_remove(struct thread *thread);
/* Closes the thread's files and events, which are opened again when they are needed. */
void thread_let_go(struct thread *thread);

/* Counts intervals on a processor. In a trace they are an event too. */
void thread_count_busy(struct thread *thread, int32_t node, uint32_t intervals, uint64_t time_ns);

/* The node that counts a stack's waits for that cause. Short of room it is the stack's own, which tells no cause. */
int32_t thread_cause_node(const struct thread *thread, int32_t node, enum cause cause);

/* False if the thread has ended. The CPU time of a thread that is running lags by up to one of the kernel's ticks. */
bool thread_schedule(struct thread *thread, struct schedule *schedule);

enum thread_state { ENDED, RUNNING, ASLEEP };

/* RUNNING takes in waiting for a processor. The snapshot of a sleeper has no registers if they may not be read. */
enum thread_state thread_state(struct thread *thread, struct snapshot *snapshot, struct sleeping_call *call);

/* Now and then, takes the thread's name from the runtime whose stack was just read, or else from the kernel. */
void thread_review_name(struct thread *thread);
/* Reads the name again if the thread has just run for the first time, as that is when it takes its own. */
void thread_note_first_turn(struct thread *thread, const struct schedule *now);
