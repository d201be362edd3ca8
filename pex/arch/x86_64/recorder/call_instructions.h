/* Reading the call that a return address follows. */
#pragma once

#include "runtimes/native/recorder/address_space.h"

struct call {
    bool is_there;
    uint64_t target; /* In the job, past any stub of the linkage table. 0 if it went through a register. */
};

struct call call_before(struct space *space, uint64_t return_address);

/* Whether the function at `from` has a jump to the one at `to`, as a call in tail position becomes. */
bool jumps_to(struct space *space, uint64_t from, uint64_t to);
