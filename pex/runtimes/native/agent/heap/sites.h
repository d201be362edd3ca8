/* The heap site of a native allocation: the thread's whole stack, with the address of the call in each frame. */
#pragma once

#include "agent/core/agent.h"

/* The runtime's `heap_site`. */
uint32_t native_heap_site(const void *caller);
/* Its `heap_site_of_callers`. */
struct frame;
uint32_t native_heap_site_of_callers(const struct frame *frame);
/* No other thread may be inside the agent. */
void native_heap_sites_unmap(void);
