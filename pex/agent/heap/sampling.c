/* Drawing the sampling points, and weighing the picked blocks. The agent has no floating point, so fractions are in
 * units of 2^-32 or 2^-62. */
#include "agent/heap/sampling.h"

#include <sys/mman.h>

#include "agent/core/session.h"
#include "agent/heap/blocks.h"

typedef unsigned __int128 wide;

enum { PILOTS_PER_SAMPLE = 4, FILTER_SIZE = 1 << 20 };
/* A block of this many mean distances is missed less than once in 10^13 times. */
enum { CERTAIN = 32 };

/* A ticket is the size, above these bits. A block too large for that is always picked, and has HUGE_TICKET instead. */
enum { FOR_SITE = 1, AS_PILOT = 2, ROUNDS_BLOCKS_UP = 4, ROUNDS_BYTES_UP = 8, PICK_BITS = 4 };
static const uint64_t HUGE_TICKET = BIT(BLOCK_SIZE_BITS - 1);

static const uint64_t ONE = BIT(62), LN_2 = 0xB17217F8;

uint64_t heap_sample_bytes;
PER_THREAD struct countdown heap_countdown;

static uint8_t full_counter = UINT8_MAX;
struct block_filter block_filter = {&full_counter, 0};

/* SplitMix64. */
static uint64_t next_random(struct countdown *countdown) {
    uint64_t bits = countdown->random += HASH_FACTOR;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* An exponential distance with this mean: -mean * ln(uniform). Each squaring gives one more bit of the logarithm. */
static uint64_t draw(struct countdown *countdown, uint64_t mean) {
    uint64_t uniform = next_random(countdown) | 1, zeros = __builtin_clzll(uniform);
    uint64_t mantissa = uniform << zeros >> 32, log2 = 0;
    for (int bit = 0; bit < 32; bit++) {
        uint64_t square = mantissa * mantissa, carry = square >> 63;
        mantissa = square >> (31 + carry);
        log2 = log2 << 1 | carry;
    }
    return (wide)(((zeros + 1) << 32) - log2) * (LN_2 * mean) >> 64;
}

static uint64_t times(uint64_t left, uint64_t right) {
    return (wide)left * right >> 62;
}

/* 1 / (1 - exp(-(size + 1) / mean)), in units of 2^-32. The chance for a small part of the block is a short series, and
 * doubling a part turns a chance p into p * (2 - p). */
static uint64_t inverse_chance(size_t size, uint64_t mean) {
    enum { DOUBLINGS = 8, TERMS = 5 };
    if (size >= CERTAIN * mean)
        return BIT(32);
    uint64_t part = ((wide)(size + 1) << (62 - DOUBLINGS)) / mean, chance = 0;
    for (unsigned term = TERMS; term; term--)
        chance = times(part, ONE - chance) / term;
    for (int doubling = 0; doubling < DOUBLINGS; doubling++)
        chance = times(chance, 2 * ONE - chance);
    return ((wide)ONE << 32) / chance;
}

static uint64_t pilot_mean(uint64_t sample_bytes) {
    return sample_bytes / PILOTS_PER_SAMPLE ?: 1;
}

/* Moves one process past the block. Returns whether the block holds one of its points. */
static bool holds_point(struct countdown *countdown, uint64_t *distance, size_t size, uint64_t mean) {
    uint64_t passed = countdown->set_to - countdown->left; /* A signal handler that allocates can upset this. */
    *distance = passed <= *distance ? *distance - passed : draw(countdown, mean);
    bool holds = size >= *distance;
    *distance = holds ? draw(countdown, mean) : *distance + ~size;
    return holds;
}

/* Weights are whole numbers, rounded up or down at random so that their mean stays. */
static unsigned roundings(struct countdown *countdown, size_t size, uint64_t mean) {
    uint64_t blocks = inverse_chance(size, mean), random = next_random(countdown);
    return ((uint32_t)random < (uint32_t)blocks) * ROUNDS_BLOCKS_UP |
           (random >> 32 < (uint32_t)(blocks * size)) * ROUNDS_BYTES_UP;
}

uint64_t sampling_pick(size_t size) {
    struct countdown *countdown = per_thread(heap_countdown);
    uint64_t mean = heap_sample_bytes;
    if (!mean || !countdown)
        return 0;
    if (!countdown->random) {
        *countdown = (struct countdown){.random = cpu_cycles() ^ (uint64_t)KERNEL(gettid) << 40};
        countdown->to_site = draw(countdown, mean);
        countdown->to_pilot = draw(countdown, pilot_mean(mean));
    }
    unsigned picks = holds_point(countdown, &countdown->to_pilot, size, pilot_mean(mean)) * AS_PILOT;
    if (holds_point(countdown, &countdown->to_site, size, mean))
        picks |= FOR_SITE | roundings(countdown, size, mean);
    countdown->left = countdown->set_to =
        countdown->to_site < countdown->to_pilot ? countdown->to_site : countdown->to_pilot;
    if (size >= HUGE_TICKET >> PICK_BITS)
        return HUGE_TICKET | (size < HUGE_TICKET ? size : HUGE_TICKET - 1);
    return picks ? size << PICK_BITS | picks : 0;
}

uint64_t ticket_size(uint64_t ticket) {
    return ticket & HUGE_TICKET ? ticket - HUGE_TICKET : ticket >> PICK_BITS;
}

bool ticket_needs_site(uint64_t ticket) {
    return ticket & (HUGE_TICKET | FOR_SITE);
}

/* For a weight w of something that is truly t, w * (w - t) is an unbiased estimate of the variance. */
struct heap_weight ticket_weight(uint64_t ticket) {
    if (ticket & HUGE_TICKET)
        return (struct heap_weight){1, ticket - HUGE_TICKET, ticket - HUGE_TICKET, 0, 0};
    uint64_t mean = heap_sample_bytes ?: 1, size = ticket >> PICK_BITS;
    struct heap_weight weight = {0};
    if (ticket & AS_PILOT)
        weight.pilot_bytes = (wide)inverse_chance(size, pilot_mean(mean)) * size >> 32;
    if (ticket & FOR_SITE) {
        uint64_t blocks = inverse_chance(size, mean);
        weight.blocks = (blocks >> 32) + !!(ticket & ROUNDS_BLOCKS_UP);
        weight.bytes = ((wide)blocks * size >> 32) + !!(ticket & ROUNDS_BYTES_UP);
        weight.blocks_variance = weight.blocks * (weight.blocks - 1);
        weight.bytes_variance = ((wide)weight.bytes * (weight.bytes - size) + mean / 2) / mean;
    }
    return weight;
}

/* A counter that has filled up stays full. */
void filter_count(uintptr_t address, int change) {
    uint8_t *counter = filter_counter(address), count = *counter;
    while (count != UINT8_MAX &&
           !__atomic_compare_exchange_n(counter, &count, count + change, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void forget_distances(uintptr_t thread_offset) {
    struct countdown *countdown = per_thread_shifted(&heap_countdown, thread_offset);
    countdown->left = countdown->random = 0;
}

static bool has_filter(void) {
    return block_filter.counters != &full_counter;
}

void sampling_start(void) {
    sampling_stop();
    heap_sample_bytes = control.heap_sample_bytes;
    if (heap_sample_bytes && !has_filter())
        block_filter.counters = lazy_pages(FILTER_SIZE) ?: &full_counter;
    if (heap_sample_bytes && has_filter()) {
        *block_filter.counters = 0;
        __atomic_store_n(&block_filter.mask, FILTER_SIZE - 1, __ATOMIC_RELEASE);
    }
}

void sampling_stop(void) {
    heap_sample_bytes = 0;
    per_thread_visit_all(forget_distances);
    block_filter.mask = 0;
    if (has_filter())
        KERNEL(madvise, block_filter.counters, FILTER_SIZE, MADV_DONTNEED);
    *block_filter.counters = UINT8_MAX;
}

void sampling_unmap(void) {
    if (has_filter())
        KERNEL(munmap, block_filter.counters, FILTER_SIZE);
    block_filter = (struct block_filter){&full_counter, 0};
}
