/* The session's storage, which all its jobs share: whether more may be taken, and taking it. */
#pragma once

#include "agent/core/session.h"

/* How much of the session's storage may be in use for a request to be granted, in percent. Histograms give way
 * first, then paths, then each thread's own tallies, and then the heap's paths and lines. What keeps the totals exact
 * is granted whatever is in use: a few chunks for each thread, and one for each procedure on its stack. */
enum urgency {
    FOR_LATENCIES = 25,
    FOR_PATHS = 55,
    FOR_TALLIES = 70,
    FOR_HEAP_PATHS = 80,
    FOR_HEAP_GROWTH = 80,
    FOR_HEAP_LINES = 88,
    FOR_LARGE_BLOCKS = 95, /* Their whole paths. */
    FOR_NAMES = 100,
    FOR_TOTALS = 100000
};

static inline bool storage_allows(size_t size, enum urgency urgency) {
    return control.storage_used - control.storage_released + size <= control.storage_limit / 100 * urgency;
}

/* Puts storage behind these bytes of a mapped file, which must be zeros that nobody else uses yet, and accounts for it.
 */
bool storage_reserve(char *start, size_t size);

/* The most that one file may take of the job's address space. Under `ulimit -v`, the program keeps nearly all. */
uint64_t storage_address_limit(void);
/* The size for a private cache: this one, halved as often as `ulimit -v` calls for. */
size_t storage_cache_size(size_t wanted);
