/* Taking the pool's blocks in turn, and reusing the oldest. */
#pragma once

#include "trace/writer.h"

/* A block with storage behind it and a zeroed header, but for its owner. NULL if the pool has none. */
struct block *blocks_take(struct pool_header *pool, uint64_t owner, uint64_t *sequence);
