/* Having a thread's managed stack copied from its own processor, where it stands still meanwhile.
 *
 * That is the only way to see a quick generator together with its consumer, or a short call of an extension together
 * with its line. It interrupts the thread, so it is done only after a snapshot, or while readings from afar are unsure.
 */
#pragma once

#include "recorder/sampler/visitor.h"

struct visits {
    double doubt;        /* The recent readings that were unsure, beyond the share that is allowed. */
    uint32_t from_afar;  /* How many readings there have been since the last round of visits. */
    uint32_t left;       /* How many are still to be taken on visits. */
    double failures;     /* The share of recent readings that were unsure, though they should have had a visit. */
    int64_t detained_ns; /* How long visitors have kept the thread from its processor. That is no wait of its own. */
    struct host *host;
    struct visitor *visitor;
    int processor;  /* The one that `visitor` was chosen for. */
    bool has_alarm; /* Each of the thread's snapshots wakes the visitor. */
};

struct thread;

/* Arranges a visit after each snapshot, on the thread's present processor, if its source calls for that. */
void visits_follow(struct thread *thread);

/* Must come before the thread's perf event, or its job's memory or engines, are let go. */
void visits_end(struct thread *thread);

/* The next two give NULL if no visit came in time. A visit is good until the next call. */
const struct visit *visit_after(struct thread *thread, uint64_t time_ns, uint64_t still_until_ns);
/* Waits for a visit, if the latest readings call for one. */
const struct visit *visit_now(struct thread *thread);

/* Of so many intervals of waiting for a processor, those in which no visitor had it. */
uint32_t visits_own_waits(struct thread *thread, uint32_t waits);

/* After each reading of a running thread. It is unsure if it may be skewed. */
void visits_review(struct thread *thread, bool is_unsure);
