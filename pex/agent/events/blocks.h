/* Taking the pool's blocks in turn, and reusing the oldest. */
#pragma once

#include "agent/events/writer.h"

struct taken {
    struct block *block; /* The block has storage behind it and a zeroed header, but for its owner. */
    uint64_t sequence;
    struct pool_window window; /* The window that holds the block: the writer's own, or a new one to replace it. */
};

/* The block is NULL if there is none to be had, and the pool's header then says why. */
struct taken blocks_take(const struct writer *writer, uint64_t time);
