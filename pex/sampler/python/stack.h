/* Reading a thread's Python stack while it runs. */
#pragma once

#include "python/interpreter.h"
#include "tree.h"

enum { REMEMBERED_FRAMES = 128 };

struct python_thread {
    uint64_t state;
    uint64_t self;                       /* Its threading.Thread, if the latest stack showed one. */
    uint64_t position;                   /* The address of the latest stack's innermost instruction. */
    uint64_t misses;                     /* Readings in a row that found no frame. */
    uint64_t checked[REMEMBERED_FRAMES]; /* The latest stack's instructions, outermost first. */
};

enum python_reading { NO_FRAMES, TORN_STACK, READ_STACK };

/* Addresses that the interpreter held in its registers when a native sample was taken. */
struct python_clues {
    uint64_t values[48];
    size_t count;
};

/* Adds the frames to the path, through a descriptor of the job's memory. `clues` may be NULL. */
enum python_reading python_stack(struct python *python, uint32_t job, int memory, pid_t own_tid,
                                 struct python_thread *thread, const struct python_clues *clues, struct path *path);
