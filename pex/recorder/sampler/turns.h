/* Telling a thread that is using a processor from one that waits for it. To /proc both are running.
 *
 * A thread that waits stands where it lost its processor or woke, which is mostly in a system call. Reading its managed
 * stack there would not be a fair sample of its CPU time. */
#pragma once

#include "recorder/core/base.h"

/* A thread's latest turn on a processor, from its perf event's context switches or else from /proc. */
struct turn {
    bool is_over, was_preempted;
    int processor; /* -1 if it is not known. */
    uint64_t began_ns, ended_ns;
    double refusals; /* The share of recent moments at which the thread did not give way. */
    /* From /proc: the thread's figures at the last look, and the turns that schedstat has failed to count. */
    int64_t switches, cpu_ns, uncounted;
};

enum {
    PROMPT_NS = 60000
}; /* A reading that comes this soon after its chosen moment was not put off by the scheduler. */

struct thread;

/* Whether the thread is on a processor, or was at the moment given and gave way to the sampler at once. */
bool turn_is_caught(struct thread *thread, uint64_t moment_ns);

static inline bool turn_is_refusing(const struct turn *turn) {
    return turn->refusals > 0.25;
}

/* Notes whether the thread left its processor promptly after that moment. Returns whether that was the sampler's doing,
 * as far as can be told. */
bool turn_gave_way(struct turn *turn, uint64_t moment_ns, bool was_prompt);

/* Where the thread last ran. */
int turn_processor(const struct thread *thread);
