/* The threads that have left managed code for a native library, whose own threads may then work on their behalf. */
#pragma once

#include "agent/core/agent.h"

struct waiter {
    const void *caller; /* In the library. NULL in a free slot. */
    uint64_t since;
    uint32_t site; /* 0 if it was not worth looking up. */
};

/* A number for the directory of the loaded object that holds the address, or 0. */
uint32_t package_at(const void *address);

void waiter_begin(const void *caller, uint32_t site);
/* The calling thread's entry, or NULL. */
struct waiter *waiter_own(void);
void waiter_end(void);
/* The latest waiter that is in this package, or failing that, if any is good, the latest of all. Zeros if there is
 * none. */
struct waiter waiter_for(uint32_t package, bool is_any_good);
/* The site of the latest waiter that is in the same package as this code, or 0. It calls no library. */
uint32_t waiter_site_beside(const void *caller, uint32_t (*package_of)(const void *address));
void waiters_forget(void);
