/* The hash table has every large block, and the first small ones in each stretch of the heap. */
#include "agent/heap/resident/census.h"

#include "agent/core/files.h"
#include "agent/heap/block_table.h"
#include "agent/heap/resident/ranges.h"
#include "agent/heap/resident/residency.h"
#include "agent/heap/sampling.h"

/* An allocator's headers touch most pages of smaller blocks. */
enum { SMALLEST_MEASURED = 3 * PAGE };

static void count_block(struct live_block block, void *untouched) {
    uint64_t size = heap_sample_bytes ? ticket_size(block.size) : block.size;
    struct range *range = watched_bytes || size >= SMALLEST_MEASURED ? range_from(block.address) : NULL;
    if (!range || range->start > block.address)
        return;
    range->has_blocks = range->kind == RANGE_WATCHED;
    if (size < SMALLEST_MEASURED || (range->kind != RANGE_ALLOCATOR && !range->has_blocks))
        return;
    uintptr_t start = round_up(block.address, PAGE), end = (block.address + size) & -(uintptr_t)PAGE;
    int64_t absent = end - start - resident_bytes_between(start, end);
    int64_t weight = heap_sample_bytes ? ticket_weight(block.size).bytes * PAGE / size : PAGE;
    *(int64_t *)untouched += absent / PAGE * weight;
}

static void count_blocks(void *untouched) {
    block_table_visit(count_block, untouched);
}

int64_t census_take(void) {
    int64_t untouched = 0;
    residency_needs_descriptors() ? with_descriptors(count_blocks, &untouched) : count_blocks(&untouched);
    FOR_EACH_RANGE (range)
        if (range->has_blocks) {
            range->has_blocks = false;
            range_stop_watching(range, RANGE_ALLOCATOR);
        }
    return untouched;
}
