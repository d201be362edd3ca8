/* A word of memory that changes at each of the kernel's ticks, which come every 1 to 10 ms. */
#pragma once

#include "agent/core/agent.h"

/* The word is the nanoseconds of the coarse clock, so it is always below a billion. Until it has been found, this
 * points to a constant. */
SHARED const volatile uint32_t *kernel_tick;

/* Whether the word could be found. It searches once. Safe in a native hook. */
bool kernel_tick_find(void);
/* Call it before the process may change its time namespace. The word then moves, and its old page may fault. */
void kernel_tick_forget(void);
/* Call it before any search, outside any hook. */
void kernel_tick_prepare(void);
