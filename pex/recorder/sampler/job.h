/* A job that is being sampled. */
#pragma once

#include "recorder/core/store.h"
#include "runtimes/python/recorder/interpreter.h"

struct job {
    struct job *next;
    pid_t pid;
    uint32_t number;
    struct job_entry *entry;
    struct thread *threads;
    int memory; /* /proc/PID/mem, or -1. It stays with the program that was running when it was opened. */
    struct space space;
    struct python python; /* Its `image` is NULL if there is none. */
    uint32_t changes_searched;
    uint64_t renewed_ns, next_search_ns;
    bool may_share_memory;  /* After a vfork, the descriptor would go on reading the parent. */
    int64_t unexplained_ns; /* The job's CPU time less that of the threads that we know, or knew. */
    uint64_t ended_threads_ns;
    bool has_strangers; /* That has grown since its threads were last listed. */
    bool is_dormant;
    uint32_t dormant_ticks; /* Those that its threads' waits have yet to be counted for. */
    int timer_ring;         /* See timers.h. */
    uint64_t timer_samples_read;
};

SHARED struct job *jobs;

/* Fields of /proc/PID/stat and of /proc/PID/status. */
struct process_facts {
    pid_t leader, parent, own_id;
    uint32_t uid;
    uint64_t born;
    bool has_not_execed, is_zombie, is_running;
    char name[16];
};

/* These take a thread's id too. False if it is gone. The first gives only what the short file has. */
bool read_stat(pid_t pid, pid_t tid, struct process_facts *facts);
bool read_facts(pid_t tid, struct process_facts *facts);

struct job *job_with_pid(pid_t pid);
/* NULL if there is no room. */
struct job *job_add(pid_t pid, const struct process_facts *facts);
/* It must have no threads left. */
void job_remove(struct job *job);

/* Starts afresh after an exec. `space` is left to the caller. */
void job_renew(struct job *job);
bool job_has_execed(struct job *job);
/* Whether it has a Python that can be read. It looks again when its mappings have changed. */
bool job_has_python(struct job *job);
