/* The loaded objects that system calls have come from, each named once in the file `calls`. */
#pragma once

#include "agent/core/agent.h"

struct unit {
    uintptr_t start; /* 0 once it has been unloaded. */
    uintptr_t bias;
    uint32_t slot; /* 0 for the agent, whose frames are not the program's. */
};

/* NULL if the address is in no object, or there is no room. It may use vector registers. */
const struct unit *unit_at(uintptr_t address);
/* What was mapped from this address on is about to go. */
void units_forget(uintptr_t start);
/* Call it before the others. False if there is no memory. */
bool units_prepare(void);
