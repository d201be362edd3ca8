/* The live blocks, in the job's private memory, which grows and shrinks with them. */
#pragma once

#include "agent/heap/block_table.h"
#include "agent/heap/shadow.h"

/* Returns the block that this one displaces, whose free was missed, or one with no site. If there is no memory for
 * the block, the answer is that it has displaced one with the address 0 and the same site. */
HOT struct live_block blocks_put(struct live_block block) {
    struct live_block former;
    return likely(shadow_put(block, &former)) ? former : block_table_put(block);
}

/* Takes a block out. */
HOT struct live_block blocks_pull(uintptr_t address) {
    struct live_block block = shadow_find(address, true);
    return likely(block.site) ? block : block_table_pull(address);
}

HOT bool blocks_hold(uintptr_t address) {
    return shadow_find(address, false).site || block_table_holds(address);
}

/* Forgets all blocks, and gives their memory back. */
static inline void blocks_clear(void) {
    block_table_clear();
    shadow_clear();
}

/* In a forked child, for which the kernel has wiped the pages. With `may_unmap` false, the caller was interrupted in
 * one of the above. */
static inline void blocks_forked(bool may_unmap) {
    block_table_forked();
    if (may_unmap) {
        block_table_clear();
        shadow_unmap();
    }
}
