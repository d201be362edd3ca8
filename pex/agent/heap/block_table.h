/* The live blocks that are large, or few in their part of the heap. blocks.h describes the operations. */
#pragma once

#include "agent/heap/live_block.h"

struct live_block block_table_put(struct live_block block);
struct live_block block_table_pull(uintptr_t address);
bool block_table_holds(uintptr_t address);
/* `visit` runs under a lock of the table, and must book nothing. */
void block_table_visit(void (*visit)(struct live_block, void *), void *argument);
void block_table_clear(void);
void block_table_forked(void);
