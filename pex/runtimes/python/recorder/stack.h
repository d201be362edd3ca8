/* Reading a thread's Python stack while it runs. */
#pragma once

#include "runtimes/python/recorder/frames.h"

struct python_thread {
    uint64_t state;
    uint64_t self;     /* Its threading.Thread, if the latest stack showed one. */
    uint64_t position; /* The address of the latest stack's innermost instruction. */
    uint64_t misses;   /* Readings in a row that found no frame. */
};

enum python_reading { NO_FRAMES, TORN_STACK, READ_STACK };

struct python_stack {
    enum python_reading result;
    bool has_moved; /* The thread ran on as it was read. */
    bool is_unsure; /* It did so in a way that makes some stacks likelier to be read than they are to be run. */
    bool is_cut;
    size_t depth;
    struct python_step {
        struct step step;
        uint64_t entered_at; /* If C called it, an address in the evaluator's frame on the C stack. Else 0. */
    } steps[MOST_FRAMES];    /* Innermost first. */
};

/* Reads through a descriptor of the job's memory. The result is good until the next call. */
const struct python_stack *python_stack(struct python *python, uint32_t job, int memory, pid_t own_tid,
                                        struct python_thread *thread);
