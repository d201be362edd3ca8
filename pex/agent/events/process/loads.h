/* The libraries that the job loads. */
#pragma once

#include "agent/core/agent.h"

/* Records those that have come since the last look, or only takes note of them. */
void loads_review(bool records);
/* Forgets the libraries, and gives back their table. No other thread may be inside the agent. */
void loads_unmap(void);
