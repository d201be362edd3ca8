/* Each site's live bytes over time, at a bounded number of points. */
#pragma once

#include "agent/core/agent.h"

/* For a new ledger, with the file's lock. */
void growth_start(void);
/* Takes the points that have passed. It comes before a booking, so nothing has changed since they did. */
void growth_catch_up(uint64_t now);
