/* The events of commits. */
#include "trace/io/commits.h"

static THREAD_LOCAL uint64_t recorded;
static THREAD_LOCAL const void *last_maker;

struct commit commit_begin(const void *maker, const char *database, uint64_t began) {
    trace_begin(&(struct event){.kind = EVENT_COMMIT, .object = database});
    trace_excuse(began);
    return (struct commit){maker, ticks(), recorded};
}

/* One that the same function made meanwhile was not a part of this one: it was another greenlet's. */
void commit_end(struct commit commit, const char *database, int error, uint64_t ended) {
    commit_cancel();
    if (recorded != commit.recorded_before && last_maker != commit.maker)
        return;
    recorded++;
    last_maker = commit.maker;
    trace_event_at(&(struct event){.kind = EVENT_COMMIT,
                                   .object = database,
                                   .ticks = KNOWN(clamp(ended - commit.since, 0, INT64_MAX)),
                                   .value = error ? KNOWN(error) : 0},
                   ended);
}

void commit_cancel(void) {
    trace_cancel(EVENT_COMMIT);
}
