/* The histograms of a thread's timed calls: buckets in the data area, and a private hash table that finds them. */
#include "agent/calls/histograms.h"

#include "agent/calls/clock.h"
#include "agent/core/lock.h"

enum {
    FIRST_SLOTS = PAGE / sizeof(uint32_t),
    BUCKETS_IN_CELL = CELL_SIZE / sizeof(struct latency_bucket),
    /* A call of this length takes storage for as long as a path would. */
    NOTABLE_NS = 1000000,
};

static uint64_t ns_per_tick; /* With 32 bits of fraction. */

void histograms_configure(void) {
    ns_per_tick = UINT64_MAX / (session.tick_rate ?: 1);
}

static uint32_t encode(uint64_t ns) {
    int exponent = 63 - __builtin_clzll(ns);
    uint64_t fraction = ns << (63 - exponent) << 1 >> (64 - LENGTH_FRACTION_BITS);
    return (uint32_t)exponent << LENGTH_FRACTION_BITS | fraction;
}

static uint32_t range_of(uint32_t length) {
    return length >> (LENGTH_FRACTION_BITS - BUCKET_FRACTION_BITS);
}

static struct latency_bucket *bucket_at(uint32_t number) {
    return (struct latency_bucket *)area + number;
}

/* The slot that has the bucket, or else the free one where it belongs. */
static uint32_t *slot_of(const struct latency *latency, const struct latency_bucket *wanted) {
    uint32_t range = range_of(wanted->longest);
    /* A node's neighbouring buckets have neighbouring slots, which share a cache line. */
    for (uint32_t at = ((wanted->node + ((uint64_t)(range / 4) << 32)) * HASH_FACTOR >> 32 << 2) + range % 4;; at++) {
        uint32_t *slot = latency->slots + (at & (latency->slot_count - 1));
        const struct latency_bucket *found = bucket_at(*slot);
        if (!*slot || (found->node == wanted->node && range_of(found->longest) == range))
            return slot;
    }
}

static bool grow_table(struct latency *latency) {
    uint32_t *old = latency->slots, old_count = latency->slot_count, count = old ? 2 * old_count : FIRST_SLOTS;
    uint32_t *fresh = thread_pages(count * sizeof *fresh);
    if (!fresh)
        return false;
    latency->slots = fresh;
    latency->slot_count = count;
    for (uint32_t i = 0; i < old_count; i++)
        if (old[i])
            *slot_of(latency, bucket_at(old[i])) = old[i];
    if (old)
        KERNEL(munmap, old, old_count * sizeof *old);
    return true;
}

static bool refill(struct latency *latency, enum urgency urgency) {
    if (!area_has_room(urgency))
        return false;
    agent_lock();
    void *chunk = thread_take(LATENCIES, urgency);
    if (chunk) {
        latency->spare = cell_of(chunk) * BUCKETS_IN_CELL;
        latency->spare_count = CHUNK_SIZE / sizeof(struct latency_bucket);
    }
    agent_unlock();
    return chunk;
}

/* A bucket whose count is full is left as it is, and another takes over. NULL if there is no room. */
static struct latency_bucket *find_bucket(struct thread *thread, const struct frame *frame, uint32_t length,
                                          enum urgency urgency) {
    struct latency *latency = &thread->latency;
    struct latency_bucket wanted = {.node = frame->cell, .shortest = length, .longest = length};
    uint32_t *slot = latency->slots ? slot_of(latency, &wanted) : NULL;
    if (slot && *slot && bucket_at(*slot)->count != INT32_MAX)
        return bucket_at(*slot);
    if (!frame->cell || (!latency->spare_count && !refill(latency, urgency)) ||
        (latency->used >= latency->slot_count / 4 && !grow_table(latency)))
        return NULL;
    *bucket_at(latency->spare) = wanted;
    *slot_of(latency, &wanted) = latency->spare;
    latency->used++;
    latency->spare_count--;
    return bucket_at(latency->spare++);
}

void histograms_add(struct thread *thread, const struct frame *frame, int64_t length, bool is_vital) {
    struct hold hold = thread_hold(thread);
    uint64_t ns = (unsigned __int128)clamp(length, 1, INT64_MAX) * ns_per_tick >> 32;
    uint32_t code = encode(ns < 2 ? 2 : ns); /* Not UNFINISHED_LENGTH. */
    struct latency_bucket *bucket = find_bucket(thread, frame, code,
                                                is_vital          ? FOR_NAMES
                                                : ns > NOTABLE_NS ? FOR_PATHS
                                                                  : FOR_LATENCIES);
    uint32_t *longest = bucket ? &bucket->longest : &area->longest_lost_call;
    if (code > *longest)
        *longest = code;
    if (bucket && code < bucket->shortest)
        bucket->shortest = code;
    if (bucket)
        bucket->count++;
    thread_release(thread, hold);
}

bool histograms_count_unfinished(struct thread *thread, const struct frame *frame, int change) {
    struct hold hold = thread_hold(thread);
    struct latency_bucket *bucket = find_bucket(thread, frame, UNFINISHED_LENGTH, FOR_PATHS);
    if (bucket)
        bucket->count += change;
    thread_release(thread, hold);
    return bucket;
}

void histograms_forget(struct thread *thread) {
    struct latency *latency = &thread->latency;
    if (latency->slots)
        KERNEL(munmap, latency->slots, latency->slot_count * sizeof *latency->slots);
    latency->slots = NULL;
    latency->slot_count = latency->used = latency->spare_count = 0;
}
