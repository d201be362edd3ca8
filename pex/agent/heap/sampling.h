/* Sampling the heap: which blocks are picked, and how much each of them stands for.
 *
 * Sampling points fall among the bytes that a thread allocates by a Poisson process, and a block that holds one is
 * picked. A block counts as one byte more than its size, so that an empty one has a chance too. Its weight is the
 * inverse of its chance, which leaves every sum of weights unbiased.
 *
 * The largest of many noisy estimates would be too high. So a second process, independent of the first, picks the
 * *pilot* blocks. They need no stack, and they alone choose the moment of the peak. */
#pragma once

#include "agent/core/per_thread.h"

/* The mean bytes between sampled blocks, or 0 if all are tracked. */
SHARED uint64_t heap_sample_bytes;

/* For a new session or a forked child. Every thread draws its distances anew. */
void sampling_start(void);
void sampling_stop(void);
/* No other thread may be inside the agent. */
void sampling_unmap(void);

/* ---- allocations ---- */

SHARED PER_THREAD struct countdown {
    uint64_t left;                      /* The bytes before the next point of either process. 0 with no sampling. */
    uint64_t set_to, to_site, to_pilot; /* What `left` was last set to, and the distances to the two points then. */
    uint64_t random;                    /* The generator's state, or 0 if the distances have yet to be drawn. */
} heap_countdown;

/* Counts a block that holds no point. For any other it changes nothing, and is false. The initial countdown lets
 * nothing pass, so it is never written. */
HOT bool sampling_passes_over(size_t size) {
    struct countdown *countdown = (struct countdown *)per_thread_peek(heap_countdown);
    uint64_t left = countdown->left;
    if (unlikely(size >= left))
        return false;
    countdown->left = left + ~size;
    return true;
}

/* Counts any block, and returns its *ticket*, or 0 if it is not picked. A ticket says what the block was picked for and
 * how large it is, and stands in place of its size in the table of live blocks. A block that has not been passed over
 * must come here next, whether it is booked or not: the point would otherwise fall to the block after it. */
uint64_t sampling_pick(size_t size);
/* False for a block that is only a pilot. */
bool ticket_needs_site(uint64_t ticket);
uint64_t ticket_size(uint64_t ticket);

/* What a block stands for. The variance of the bytes is divided by `heap_sample_bytes`. */
struct heap_weight {
    int64_t blocks, bytes, pilot_bytes, blocks_variance, bytes_variance;
};

struct heap_weight ticket_weight(uint64_t ticket);

/* ---- frees ---- */

enum { FILTER_GRAIN = 32 };

/* How many picked blocks are live at the addresses that share each counter. Neighbours have neighbouring counters, so
 * few are in the processor's cache at a time. With no sampling all addresses share one, which is never 0. */
SHARED struct block_filter {
    uint8_t *counters;
    size_t mask;
} block_filter;

HOT uint8_t *filter_counter(uintptr_t address) {
    size_t mask = __atomic_load_n(&block_filter.mask, __ATOMIC_ACQUIRE);
    return &block_filter.counters[address / FILTER_GRAIN & mask];
}

/* True only while sampling, and then for nearly all the blocks that were not picked. */
HOT bool sampling_rules_out(const void *block) {
    return likely(!*filter_counter((uintptr_t)block));
}

/* A picked block has entered the table of live blocks (1), or left it (-1). */
void filter_count(uintptr_t address, int change);
