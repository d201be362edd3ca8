/* The histograms of a thread's timed calls: buckets in the data area, and a private hash table that finds them. */
#include "agent/calls/histograms.h"

#include "agent/calls/time/clock.h"
#include "agent/core/lock.h"

enum {
    FIRST_SLOTS = PAGE / sizeof(uint32_t),
    BUCKETS_IN_CELL = CELL_SIZE / sizeof(struct latency_bucket),
    /* A call of this length takes storage for as long as a path would. */
    NOTABLE_NS = 1000000,
    QUEUE_LENGTH = 8,
    WORTH_A_QUEUE = 512, /* Buckets. */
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

/* A node's neighbouring buckets have neighbouring slots, which share a cache line. */
static uint32_t home_of(const struct latency *latency, const struct latency_bucket *bucket) {
    uint32_t range = range_of(bucket->longest);
    return (((bucket->node + ((uint64_t)(range / 4) << 32)) * HASH_FACTOR >> 32 << 2) + range % 4) &
           (latency->slot_count - 1);
}

/* The slot that has the bucket, or else the free one where it belongs. */
static uint32_t *slot_of(const struct latency *latency, const struct latency_bucket *wanted) {
    for (uint32_t at = home_of(latency, wanted);; at = (at + 1) & (latency->slot_count - 1)) {
        const struct latency_bucket *found = bucket_at(latency->slots[at]);
        if (!latency->slots[at] ||
            (found->node == wanted->node && range_of(found->longest) == range_of(wanted->longest)))
            return latency->slots + at;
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
static struct latency_bucket *find_bucket(struct latency *latency, uint32_t node, uint32_t length,
                                          enum urgency urgency) {
    struct latency_bucket wanted = {.node = node, .shortest = length, .longest = length};
    uint32_t *slot = latency->slots ? slot_of(latency, &wanted) : NULL;
    if (slot && *slot && bucket_at(*slot)->count != INT32_MAX)
        return bucket_at(*slot);
    if (!node || (!latency->spare_count && !refill(latency, urgency)) ||
        (latency->used >= latency->slot_count / 4 && !grow_table(latency)))
        return NULL;
    *bucket_at(latency->spare) = wanted;
    *slot_of(latency, &wanted) = latency->spare;
    latency->used++;
    latency->spare_count--;
    return bucket_at(latency->spare++);
}

static void count_call(struct latency *latency, uint32_t node, uint32_t length, enum urgency urgency) {
    struct latency_bucket *bucket = find_bucket(latency, node, length, urgency);
    if (unlikely(!bucket)) {
        area->longest_lost_call = length > area->longest_lost_call ? length : area->longest_lost_call;
        return;
    }
    bucket->shortest = length < bucket->shortest ? length : bucket->shortest;
    bucket->longest = length > bucket->longest ? length : bucket->longest;
    bucket->count++;
}

/* A large program's buckets are seldom in the processor's caches. So a call waits in a queue while first its slot and
 * then its bucket are fetched. To a reader, the queue's entries are buckets like any other. */
static void queue_call(struct latency *latency, uint32_t node, uint32_t length) {
    struct latency_bucket *queue = bucket_at(latency->queue), *place = queue + latency->queued++ % QUEUE_LENGTH;
    struct latency_bucket oldest = *place;
    *place = (struct latency_bucket){.node = node, .count = 1, .shortest = length, .longest = length};
    __builtin_prefetch(latency->slots + home_of(latency, place));
    const struct latency_bucket *halfway = queue + (latency->queued + QUEUE_LENGTH / 2) % QUEUE_LENGTH;
    __builtin_prefetch(bucket_at(latency->slots[home_of(latency, halfway)]));
    if (oldest.count)
        count_call(latency, oldest.node, oldest.longest, FOR_LATENCIES);
}

void histograms_add(struct thread *thread, const struct frame *frame, int64_t length, bool is_vital) {
    struct latency *latency = &thread->latency;
    struct hold hold = thread_hold(thread);
    uint64_t ns = (unsigned __int128)clamp(length, 1, INT64_MAX) * ns_per_tick >> 32;
    uint32_t code = encode(ns < 2 ? 2 : ns); /* Not UNFINISHED_LENGTH. */
    if (unlikely(!latency->queue) && latency->used >= WORTH_A_QUEUE && latency->spare_count >= QUEUE_LENGTH) {
        latency->spare_count -= QUEUE_LENGTH;
        latency->queue = latency->spare + latency->spare_count;
    }
    if (is_vital || ns > NOTABLE_NS || !latency->queue)
        count_call(latency, frame->cell, code, is_vital ? FOR_NAMES : ns > NOTABLE_NS ? FOR_PATHS : FOR_LATENCIES);
    else
        queue_call(latency, frame->cell, code);
    thread_release(thread, hold);
}

bool histograms_count_unfinished(struct thread *thread, const struct frame *frame, int change) {
    struct hold hold = thread_hold(thread);
    struct latency_bucket *bucket = find_bucket(&thread->latency, frame->cell, UNFINISHED_LENGTH, FOR_PATHS);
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
    latency->slot_count = latency->used = latency->spare_count = latency->queue = 0;
}
