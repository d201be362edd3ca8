/* The jobs and threads whose system calls are counted, as the kernel's records tell of them. */
#pragma once

#include "recorder/core/store.h"
#include "recorder/syscalls/events.h"
#include "runtimes/native/recorder/address_space.h"

struct resident {
    uint32_t id, parents_id; /* Of the address space. Until its exec, the child of a vfork runs in its parent's. */
    int64_t bytes[4];        /* By the kernel's kinds of page. */
};

struct process {
    struct job_entry *entry;
    struct space space;
    struct resident resident;
    size_t living;
};

struct task {
    struct process *process;
    struct thread_entry *entry;
    uint32_t number;
    bool is_alive, is_in_exec, is_i386;
    uint64_t followed_ns;    /* Since when it has had all its events. UINT64_MAX if that is not certain. */
    uint64_t faults, cpu_ns; /* Summed from its final records. They are stored once all have come. */
    int final_records;
    uint64_t *events; /* For each processor and kind: the event that speaks for it. */
};

/* NULL if it is not ours, or if another of its events says the same. A thread can inherit events and be given more. */
struct task *task_speaking(const struct stamp *stamp, int processor, enum event_kind kind);
/* Takes in a record of a birth, an exec, a mapping or an end. */
void tasks_note(const struct perf_event_header *record, const struct stamp *stamp, int processor);

/* These return 0, or the error's number. `catch_up` takes in the records so far. */
int tasks_follow_launch(void);
int tasks_follow(pid_t pid, void (*catch_up)(void));
void tasks_forget(void);
