/* The system call counter's context, and its fields in the task table. */
#pragma once

#include "recorder/perf/reader.h"
#include "runtimes/native/recorder/unwind.h"

enum { CACHED_STACKS = 1024, CACHED_FRAMES = 24 };

/* A stack that was unwound lately. A call from the same address, with the same return addresses, has the same node. */
struct cached_stack {
    uint64_t key;
    int32_t node;
    uint32_t depth;
    uint16_t offsets[CACHED_FRAMES];
    uint64_t returns[CACHED_FRAMES];
};

struct counter {
    struct ring_reader reader;
    struct unwinder unwinder;
    struct tracepoints tracepoints;
    int online_count; /* Of processors. */
    struct cached_stack stacks[CACHED_STACKS];
};

struct resident {
    uint32_t id, parents_id; /* Of the address space. Until its exec, the child of a vfork runs in its parent's. */
    int64_t bytes[4];        /* By the kernel's kinds of page. */
};

struct counted_process {
    struct process process;
    struct space space;
    struct resident resident;
    size_t living; /* How many of its threads are alive. */
};

/* A thread stays in the table after its end, since its final records come later. */
struct counted_task {
    struct task task;
    struct counted_process *process;
    bool is_alive, is_in_exec, is_i386;
    uint64_t followed_ns;    /* Since when the thread has had all its events. UINT64_MAX if that is not certain. */
    uint64_t faults, cpu_ns; /* Summed from the final records, and stored once all have come. */
    int final_records;
    uint64_t chosen_events[]; /* For each processor and kind of event. See `is_chosen_event`. */
};

static inline bool is_counting(const struct counter *counter) {
    return counter->reader.state == COLLECTING;
}
