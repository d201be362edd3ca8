/* What is remembered of a block until it is freed. */
#pragma once

#include "agent/core/agent.h"

enum { BLOCK_SITE_BITS = 26, BLOCK_SIZE_BITS = 38 };

/* One with no site stands for none. */
struct live_block {
    uintptr_t address;
    uint64_t site : BLOCK_SITE_BITS, size : BLOCK_SIZE_BITS;
};
