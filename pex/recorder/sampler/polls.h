/* Readings of a thread that was running or ready to run. Which it was, the kernel tells only later. */
#pragma once

#include "recorder/core/base.h"

enum { MOST_POLLS = 128 };

struct polls {
    int64_t old_queue_ns;  /* What was left of the thread's `unsampled_queue_ns` after the last reading. */
    int64_t early_wait_ns; /* Counted as waiting before the kernel had reported it. */
    size_t count;
    struct poll { /* Readings in a row of one stack. */
        uint64_t time_ns;
        int32_t node;
        uint32_t ticks, readings;
        bool is_torn;
    } held[MOST_POLLS];
};

struct thread;

/* Holds a reading that stands for so many intervals, and counts the earlier ones if the kernel has told of them. */
void polls_add(struct thread *thread, int32_t node, bool is_torn, uint32_t ticks);

/* Counts all that are held. */
void polls_settle(struct thread *thread);
