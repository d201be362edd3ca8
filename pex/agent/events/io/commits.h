/* The events of commits. Where one is made through another, as an ORM's through a driver's, the innermost is the event.
 */
#pragma once

#include "agent/events/trace.h"

struct commit {
    const void *maker; /* The function that makes it. */
    uint64_t since, recorded_before;
};

/* The time since `began` was the agent's. */
struct commit commit_begin(const void *maker, const char *database, uint64_t began);
/* `error` is 0 for success. */
void commit_end(struct commit commit, const char *database, int error, uint64_t ended);
