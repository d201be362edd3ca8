/* Reading the kernel's list of the job's mappings. All of this needs the lock of resident.c. */
#pragma once

#include "abi/heap.h"
#include "agent/heap/resident/ranges.h"

/* The calls that may have changed the kernel's list and not yet the ranges. */
SHARED int mapping_calls_under_way;

struct survey {
    /* What to take anonymous memory for that is in no range. RANGE_OTHER leaves it out. */
    enum range_kind strangers;
    bool is_first;
    uint32_t site;   /* For lazily freed pages that are in use again. */
    int64_t watched; /* The survey adds up the resident bytes of the watched ranges here. -1 if it cannot. */
};

/* Reads /proc/self/maps, which is quick, and drops the ranges that have vanished. Returns whether the memory that is in
 * no range has changed enough to call for `survey_fully`. */
bool survey_quickly(void);
/* Reads /proc/self/smaps, adds the ranges that it finds, and sorts the resident bytes into `books`. */
bool survey_fully(struct survey *survey, struct heap_books *books);

struct resident_size {
    int64_t all, anonymous;
};

/* In bytes. Zeros if the kernel would not tell. */
struct resident_size resident_size(void);
