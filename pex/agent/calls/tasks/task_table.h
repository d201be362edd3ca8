/* What the agent keeps for each coroutine and greenlet, by an address that the runtime knows it by.
 *
 * The runtime's own lock, such as the GIL, guards the table. A runtime that has none sets `task_table_needs_lock`. */
#pragma once

#include "agent/calls/tasks/awaits.h"

/* A frame of a suspended greenlet. */
struct saved_frame {
    struct frame frame;
    struct await await;
    struct call_timing timing;
};

struct task {
    const void *key;
    struct task *next;
    const struct thread_record *record; /* Of the thread whose path `under` is. */
    uint32_t under;                     /* The path that it runs below. Before its first step, that of its starter. */
    bool is_new;                        /* It has been started as a task, and has not yet run. */
    bool is_suspended;
    bool has_sql_caller; /* No path leads to its starter, so its first saved frame has the procedure of that. */
    uint64_t suspended_at;
    const void *identity; /* Tells it from most later ones at its address. */
    uint64_t context;     /* Its `thread->context`. While a coroutine runs, that of the code below it. */

    /* A coroutine's. */
    struct call_timing timing;
    struct procedure *above; /* A frame that is pushed below its own at each step, or NULL. */
    struct await await;
    uint32_t serial; /* Tells it from the job's other tasks in a trace. */

    /* A greenlet's, or a coroutine's `above`. */
    struct saved_frame *frames;
    uint32_t depth, room;
};

SHARED bool task_table_needs_lock;

struct task *task_find(const void *key);
/* An entry with nothing but its key, which must not be in the table. NULL if there is no memory. */
struct task *task_add(const void *key);
void task_remove(struct task *task);
/* Makes `frames` hold this many, and forgets what it held. False if there is no memory. */
bool task_reserve_frames(struct task *task, size_t depth);

void task_table_visit(void (*visit)(struct task *task));
/* Forgets all entries, and gives their memory back. Needs the agent's lock. */
void task_table_clear(void);
