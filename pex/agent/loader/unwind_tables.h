/* Where the unwinder that is linked into the agent finds its tables. From glibc 2.35 that takes no lock. */
#pragma once

#include "agent/loader/objects.h"

/* Whether the address lies in a function that has an entry. */
/* The FDE that covers the address, or NULL. */
const uint32_t *unwind_tables_find(uintptr_t address);

static inline bool unwind_tables_cover(const void *address) {
    return unwind_tables_find((uintptr_t)address);
}

/* The unwinder aborts if it cannot find its own frame. */
static inline bool unwind_tables_are_in_reach(void) {
    return object_find || !objects_are_out_of_reach;
}
