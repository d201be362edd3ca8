/* A long gap among short ones: keeping its path timed, and finding that path when the gap fell within a window. */
#pragma once

#include "agent/calls/thread.h"

/* A path with a longer mean gap stays timed: the readings then cost it a few percent at most. */
SHARED int64_t bearable_gap;
/* A gap over this length stands for no others. It is charged as it is, and earns its path readings. */
SHARED int64_t long_gap;

enum { MOST_READINGS_DUE = WAS_ESTIMATED - 1 };

static inline int64_t readings_due(const struct node *node) {
    return node->readings_due & MOST_READINGS_DUE;
}

static inline void set_readings_due(struct node *node, int64_t count) {
    bool was_estimated = !node->readings_due || node->readings_due & WAS_ESTIMATED;
    count = clamp(count, 0, MOST_READINGS_DUE);
    node->readings_due = count && was_estimated ? count + WAS_ESTIMATED : count;
}

static inline void move_mean(struct node *node, int64_t gap, int smoothing) {
    node->mean_gap = clamp(node->mean_gap + (gap - node->mean_gap) / smoothing, 0, long_gap);
}

void long_gaps_configure(void);
/* The path on top has had a long gap. It is timed for a while, and after that it is a suspect for other long gaps. */
void long_gap_note(struct thread *thread, int64_t gap);
/* Some gap of the window was long, and no tick fell in it. The path on top has been charged its time for now. */
void long_gap_find_owner(struct thread *thread, int64_t time);
/* Asks the kernel if that is due. Returns the part of the gap that tells nothing about its path: the time for which the
 * thread lost its processor, and what that may have cost it. */
int64_t long_gap_preempted_part(struct thread *thread, int64_t gap);
