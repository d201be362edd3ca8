/* A job that is being sampled. */
#pragma once

#include "recorder/core/proc.h"
#include "recorder/sampler/sampler.h"
#include "runtimes/recorder.h"

struct job {
    struct process process;
    struct sampler *sampler;
    struct store *store;
    int memory; /* /proc/PID/mem, or -1. The file stays with the program that was running when it was opened. */
    struct space space;
    void *engines[MOST_READERS]; /* For each runtime, what its `detect` has found, or NULL. */
    bool is_managed;             /* It has at least one engine. */
    uint32_t changes_searched;
    uint64_t renewed_ns, next_search_ns;
    bool may_share_memory;  /* After a vfork, the descriptor would go on reading the parent. */
    int64_t unexplained_ns; /* The job's CPU time less that of the threads that we know, or knew. */
    uint64_t ended_threads_ns;
    bool thread_list_stale; /* The job may have started threads since we last listed them. */
    bool is_dormant;
    uint32_t dormant_ticks; /* The ticks that its threads' waits have yet to be counted for. */
    int timer_ring;         /* See timers.c. */
    uint64_t timer_samples_read;
};

static inline struct job *first_job(const struct sampler *sampler) {
    return (struct job *)sampler->recorder.tasks.processes;
}

static inline struct job *next_job(const struct job *job) {
    return (struct job *)job->process.next;
}

/* NULL if there is no room. */
struct job *job_add(struct sampler *sampler, pid_t pid, const struct process_facts *facts);
/* The job must have no threads left. */
void job_remove(struct job *job);

/* Starts afresh after an exec. `space` is left to the caller. */
void job_renew(struct job *job);
bool job_has_execed(struct job *job);
/* Whether the job has a managed runtime that can be read. The search is repeated when its mappings have changed. */
bool job_is_managed(struct job *job);
