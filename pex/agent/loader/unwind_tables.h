/* Where the unwinder that is linked into the agent finds its tables. From glibc 2.35 that takes no lock. */
#pragma once

#include "agent/loader/objects.h"

/* Whether the address lies in a function that has an entry. */
bool unwind_tables_cover(const void *address);

/* The unwinder aborts if it cannot find its own frame. */
static inline bool unwind_tables_are_in_reach(void) {
    return object_find || !objects_are_out_of_reach;
}
