/* Counting the samples of a thread's suspended tasks. */
#pragma once

#include "runtimes/recorder.h"

struct awaits {
    struct task_list list;
    size_t runtime; /* The one that made the list. */
    /* A round reads every `parts`th task of the list, and the next round those after them. */
    uint32_t parts, first_part, parts_read;
    struct map tasks_at; /* By node, plus 1: how many of the tasks read so far stand there. */
    bool was_asleep;     /* When the list was made, after so many turns and so much CPU time. */
    uint64_t turns, cpu_ns, queued_ns;

    uint64_t counted, due; /* In the thread's intervals: the latest round, and the next. */
    int64_t latest_cost_ns, usual_cost_ns;
    bool is_costly;       /* It is among the sampler's `busy_loops`. */
    struct map unwritten; /* By node, plus 1: samples that are not in the store yet. */
    uint64_t written_ns;
};

struct thread;

/* After each tick in which the thread was counted. */
void awaits_count(struct thread *thread);

/* Stores what has been counted, and forgets the thread's tasks. */
void awaits_end(struct thread *thread);
