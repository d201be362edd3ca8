/* A limit on the CPU time that one kind of review takes: a small part of the elapsed time, and of the time that the job
 * has spent on page faults. */
#pragma once

#include "agent/core/session.h"

enum { BUDGET_SHARE = 400, BUDGET_NS_FOR_PAGE = 40, BUDGET_MOST_NS = 20000000, BUDGET_FIRST_NS = 2000000 };

struct budget {
    int64_t left_ns;
    uint64_t earned_at_ns;
};

static inline void budget_reset(struct budget *budget) {
    *budget = (struct budget){BUDGET_FIRST_NS, monotonic_ns()};
}

/* A session that tracks every block can afford more than one that samples. */
static inline void budget_earn(struct budget *budget, int64_t pages) {
    uint64_t now = monotonic_ns();
    int64_t earned = (now - budget->earned_at_ns) / BUDGET_SHARE + pages * BUDGET_NS_FOR_PAGE;
    earned *= control.heap_sample_bytes ? 1 : 4;
    *budget = (struct budget){clamp(budget->left_ns + earned, INT64_MIN, BUDGET_MOST_NS), now};
}

/* Another thread may do the work while this one waits. Both clocks can only overstate its cost. */
struct stopwatch {
    int64_t elapsed_ns, process_ns;
};

static inline struct stopwatch stopwatch_read(void) {
    struct timespec time = {0};
    KERNEL(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &time);
    return (struct stopwatch){monotonic_ns(), time.tv_sec * 1000000000 + time.tv_nsec};
}

static inline void budget_spend(struct budget *budget, struct stopwatch began) {
    struct stopwatch now = stopwatch_read();
    budget->left_ns -= clamp(now.process_ns - began.process_ns, 0, now.elapsed_ns - began.elapsed_ns);
}
