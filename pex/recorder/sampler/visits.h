/* Reading a thread from its own processor, where it stands still for as long as the sampler runs.
 *
 * That is the only way to see a quick generator together with its consumer, or a short call of an extension together
 * with its line. It costs the thread the sampler's time, so it is done only while readings from afar are unsure. */
#pragma once

#include "recorder/core/base.h"

struct visits {
    double doubt;        /* The recent readings that were unsure, beyond the share that is allowed. */
    uint32_t from_afar;  /* How many readings there have been since the last round of visits. */
    uint32_t left;       /* How many are still to be taken on visits. */
    double failures;     /* The share of recent visits that were unsure all the same. */
    int processor;       /* Where the thread was last seen. */
    int64_t detained_ns; /* How long the sampler has kept it from there. That is no wait of its own. */
};

struct thread;

/* Moves the sampler to the thread's processor if that is called for, and sets it free once no thread calls for it. */
void visit(struct thread *thread);

/* Of so many intervals of waiting for a processor, those in which the sampler did not have it. */
uint32_t visits_own_waits(struct thread *thread, uint32_t waits);

/* After each reading. `doubt` is from 0 to 1: how likely it is to be skewed. */
void visits_review(struct thread *thread, bool has_moved, double doubt);
