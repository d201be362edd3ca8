/* Charging the figures that few paths have: each cause of waiting, await time and garbage collection. */
#pragma once

#include "agent/calls/thread.h"

/* Adds ticks to a part, which is an `enum cause` or an `enum part`, of the procedure on top of the stack. Where paths
 * are not kept, the callers' cumulative figures and the fold get them too. The caller leaves its own time out. */
void breakdown_add(struct thread *thread, int part, int64_t time);

/* Whether a frame of this tally is suspended, so that the tally must stay. */
bool breakdown_is_open(const struct thread *thread, const struct tally *tally);
/* The same for a cause, with the switches that `struct breakdown` counts. */
void breakdown_add_wait(struct thread *thread, int cause, int64_t time, uint64_t switches);

/* Moves the parts of a tally that is being evicted to `totals`. */
void breakdown_evict(struct thread *thread, const struct tally *tally, struct procedure_totals *totals);
