/* The interface through which the sampler reads each runtime's stacks from outside the job.
 *
 * A managed runtime's code runs in an engine, such as an interpreter. A job may hold several. A thread's stack is that
 * of the first runtime that has frames on it, and native code comes last. */
#pragma once

#include "recorder/core/tree.h"
#include "runtimes/native/recorder/address_space.h"
#include "runtimes/native/recorder/snapshot.h"

/* What a runtime remembers of a thread from one reading to the next. It begins as zeros. */
struct runtime_thread {
    uint64_t state;      /* The address of the engine's own record of the thread. */
    uint64_t object;     /* The address of the program's object for the thread, if the latest stack showed one. */
    uint64_t position;   /* The address of the latest stack's innermost instruction. */
    uint64_t misses;     /* Readings in a row that found no frame. */
    uint64_t loop;       /* The address of the event loop that it was running when its tasks were last listed, or 0. */
    uint64_t loop_frame; /* For a loop that has no such address: that of the frame that runs it, or 0. */
    /* Its C stack lies between the first two addresses, or above the third. They are set when its tasks are listed. */
    uint64_t stack_from, stack_to, first_stack_from;
    bool is_main_thread;
    bool has_name; /* `read_thread_name` can be asked. */
};

/* A thread's managed frames at one moment, in the runtime's own form. */
struct stack_copy {
    uint64_t words[2048];
};

struct stack_request {
    struct space *space;
    int memory; /* A descriptor for `memory_look_at`. */
    pid_t tid;  /* In the job's PID namespace. */
    bool is_main_thread;
    /* NULL to read the managed frames alone, as they are now. It may have no registers. */
    struct snapshot *snapshot;
    const struct stack_copy *copy; /* If there is one, the managed frames are those. */
    struct path *path;             /* Empty, for the frames. */
};

struct reading {
    enum { NO_FRAMES, TORN_STACK, READ_STACK } result;
    bool
        is_unsure; /* The thread ran on, in a way that makes some stacks likelier to be read than they are to be run. */
    bool has_advanced;     /* The innermost instruction is another than at the last reading. */
    bool in_extension;     /* The snapshot has native code that managed code called, other than the engine's own. */
    bool may_gain_callers; /* Even while the thread sleeps, as a task may yet begin to await its work. */
};

/* The async tasks that a thread may be running, in the runtime's own form. */
struct task_list {
    uint64_t *entries; /* Grown with `resize`. */
    size_t count, room;
};

static inline void task_list_add(struct task_list *list, uint64_t entry) {
    if (list->count == list->room)
        list->entries = resize(list->entries, (list->room = 2 * list->room + 16) * sizeof *list->entries);
    list->entries[list->count++] = entry;
}

/* Native code has only `read_stack`, which is given no engine. */
struct runtime_reader {
    /* Looks for the engine, through memory.h, when the job's mappings have changed. Returns the runtime's own record of
     * it, or NULL. It may add to the job's remarks. */
    void *(*detect)(struct space *space, struct job_entry *job);
    void (*forget)(void *engine);
    /* The thread is not stopped. */
    struct reading (*read_stack)(void *engine, struct runtime_thread *thread, const struct stack_request *request);
    /* Runs in a visitor while the thread stands still, so it must be quick and must leave the engine's record alone. */
    void (*copy_stack)(const void *engine, uint64_t state, pid_t tid, struct stack_copy *copy);
    /* Called straight after `read_stack`. False if the name cannot be read. */
    bool (*read_thread_name)(void *engine, const struct runtime_thread *thread, char *name, size_t size);
    /* Whether a futex is part of the lock that a thread must hold to run managed code. */
    bool (*is_engine_lock)(const void *engine, uint64_t address);
    /* Fills an empty list, through memory.h. */
    void (*list_tasks)(void *engine, struct runtime_thread *thread, struct space *space, struct task_list *list);
    /* Fills an empty path, through memory.h. False unless the entry is a suspended task of the thread's loop. */
    bool (*read_task)(void *engine, const struct runtime_thread *thread, uint64_t entry, struct path *path);
};

enum { MOST_READERS = 4 };

/* A NULL follows the last. */
SHARED const struct runtime_reader *const runtime_readers[MOST_READERS + 1];
