/* The loaded objects that system calls have come from, each named once in the file `calls`. */
#pragma once

#include "agent/core/agent.h"

struct mapping {
    uintptr_t start; /* 0 once the object has been unloaded. */
    uintptr_t bias;
    uint32_t slot; /* 0 for the agent, whose frames are not the program's. */
};

/* NULL if the address is in no object, or there is no room. This may use vector registers. */
const struct mapping *mapping_at(uintptr_t address);
/* What was mapped from this address on is about to go. */
void mappings_forget(uintptr_t start);
/* Call this before the other functions. False if there is no memory. */
bool mappings_prepare(void);
