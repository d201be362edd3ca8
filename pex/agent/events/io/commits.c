/* The events of commits. */
#include "agent/events/io/commits.h"

#include "agent/core/per_thread.h"

static PER_THREAD struct history {
    uint64_t recorded;
    const void *last_maker;
} history;

struct commit commit_begin(const void *maker, const char *database, uint64_t began) {
    trace_begin(&(struct event){.kind = EVENT_COMMIT, .object = database});
    trace_exclude(began);
    return (struct commit){maker, ticks(), per_thread_peek(history)->recorded};
}

/* A commit that the same function made meanwhile was not a part of this one: it was another greenlet's. */
void commit_end(struct commit commit, const char *database, int error, uint64_t ended) {
    trace_cancel(EVENT_COMMIT);
    struct history *own = per_thread(history);
    if (own && own->recorded != commit.recorded_before && own->last_maker != commit.maker)
        return;
    if (own)
        *own = (struct history){own->recorded + 1, commit.maker};
    trace_event_at(&(struct event){.kind = EVENT_COMMIT,
                                   .object = database,
                                   .ticks = KNOWN(clamp(ended - commit.since, 0, INT64_MAX)),
                                   .value = error ? KNOWN(error) : 0},
                   ended);
}
