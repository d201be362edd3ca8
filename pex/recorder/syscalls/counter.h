/* The system call counter's context, its fields in the task table, and the functions that its files share. */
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
    struct counted_process *job;
    bool is_alive, is_in_exec, is_compat;
    uint64_t followed_ns;    /* Since when the thread has had all its events. UINT64_MAX if that is not certain. */
    uint64_t faults, cpu_ns; /* Summed from the final records, and stored once all have come. */
    int final_records;
    uint64_t chosen_events[]; /* For each processor and kind of event. See `is_chosen_event`. */
};

static inline bool is_counting(const struct counter *counter) {
    return counter->reader.state == COLLECTING;
}

/* events.c */
/* Each call makes two records. The short one counts it. The long one only has more of the stack, and may be lost. */
enum record_kind {
    SHORT_RECORDS,
    LONG_RECORDS,
    TRANSFER_RECORDS,
    MEMORY_RECORDS,
    FINAL_RECORDS,
    LIFE_RECORDS,
    RECORD_KINDS
};

/* The bytes of stack that a call's record has. A reader that falls behind gets the short ones before it loses calls. */
enum { SHORT_STACK = 192, LONG_STACK = 4096 };

/* A ring stops for good if two processors write to it at once. A thread's final records go to the rings of all
 * processors, wherever it ends, so they are kept away from the calls. */
enum { MAIN_RING, LONG_RING, FINAL_RING, RINGS_EACH };

/* These return 0, or an errno. */
int tracepoints_probe(const struct recorder_config *config);
int tracepoints_open(struct counter *counter);
/* Follows the thread, and all that it starts from now on. With 0, only the programs that this thread will run. */
int tracepoints_follow(struct counter *counter, pid_t tid);

/* Hands over the records up to a time, in order of time. Returns false if a short one may have been dropped. */
bool tracepoints_drain(struct counter *counter, uint64_t until_ns, record_visitor *visit);

/* lifecycle.c */
/* NULL if the record's thread is not followed, or if the record repeats one from another event. */
struct counted_task *task_of_record(struct counter *counter, const struct stamp *stamp, int processor,
                                    enum record_kind kind);

void lifecycle_note(struct counter *counter, const struct perf_event_header *record, const struct stamp *stamp,
                    int processor);

/* Follows all threads of a running job. Returns 0, or an errno. */
int lifecycle_follow(struct counter *counter, pid_t pid);

/* stacks.c */
/* What follows the tracepoint's own data in a sample. */
struct user_state {
    uint64_t abi, arg0, fp, sp, pc, stack_size;
    char stack[]; /* And after it, how much of it could be read. */
};

/* By the first `size` bytes of the stack. These give NO_NODE if there is no room. */
int32_t stack_node(struct counter *counter, const struct counted_task *task, uint32_t number,
                   const struct user_state *user, size_t size);
int32_t stack_node_unseen(struct counter *counter, const struct counted_task *task, uint32_t number);

/* tally.c */
void tally_sample(struct counter *counter, const struct sample *sample, const struct stamp *stamp, int processor,
                  bool is_long);
/* The events come on in the middle of the command's own exec. */
void tally_launch(struct counter *counter, const struct counted_task *task);

/* usage.c */
/* These take a tracepoint's data. */
void usage_note_transfer(const struct counter *counter, const struct counted_task *task, const char *data);
void usage_note_memory(const struct counter *counter, const struct counted_task *task, const char *data);
