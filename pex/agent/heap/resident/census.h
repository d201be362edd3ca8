/* Setting the live blocks beside the ranges and the resident pages. This needs the lock of resident.c. */
#pragma once

#include "agent/core/agent.h"

/* Stops watching the ranges that turn out to hold blocks, which would count twice. Returns the bytes that are not
 * resident, of the blocks in the allocators' ranges that span several pages. */
int64_t census_take(void);
