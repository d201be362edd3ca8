/* The table of live blocks, in the job's private memory. It grows and shrinks with them. */
#pragma once

#include "agent/core/agent.h"

enum { BLOCK_SITE_BITS = 26, BLOCK_SIZE_BITS = 38 };

struct live_block {
    uintptr_t address;
    uint64_t site : BLOCK_SITE_BITS, size : BLOCK_SIZE_BITS;
};

/* Returns the block that this one displaces, whose free was missed, or one with no site. If there is no memory for
 * the block, the answer is that it has displaced one with the address 0 and the same site. */
struct live_block blocks_put(struct live_block block);
/* Takes a block out. It has no site if there was none. */
struct live_block blocks_pull(uintptr_t address);
bool blocks_hold(uintptr_t address);
/* Empties the table, and gives its memory back. */
void blocks_clear(void);
/* In a forked child, whose other threads are gone. With `may_unmap` false, the caller was interrupted in the table. */
void blocks_forked(bool may_unmap);
