/* Hash tables with linear probing, each for some stretches of the address space.
 *
 * Allocators give each thread its own stretches, so threads seldom want the same table. No table is large enough for
 * its resizing to stall the job, or to need much memory twice. */
#include "agent/heap/block_table.h"

#include <sys/mman.h>

#include "agent/core/kernel.h"
#include "agent/heap/cost.h"
#include "agent/heap/lock.h"

enum { SHARD_BITS = 6, STRETCH_BITS = 20, FEWEST_BITS = 8 };

static LARGE struct shard {
    struct live_block *slots;
    size_t mask, count;
    ledger_lock lock;
} __attribute__((aligned(64))) shards[1 << SHARD_BITS];

HOT struct shard *shard_of(uintptr_t address) {
    return &shards[(address >> STRETCH_BITS) * HASH_FACTOR >> (64 - SHARD_BITS)];
}

HOT size_t home_of(const struct shard *shard, uintptr_t address) {
    return address * HASH_FACTOR >> 32 & shard->mask;
}

HOT struct live_block *slot_of(const struct shard *shard, uintptr_t address) {
    size_t at = home_of(shard, address);
    while (shard->slots[at].address && shard->slots[at].address != address)
        at = (at + 1) & shard->mask;
    return &shard->slots[at];
}

static void unmap(const struct shard *shard) {
    if (shard->slots)
        KERNEL(munmap, shard->slots, (shard->mask + 1) * sizeof *shard->slots);
}

static __attribute__((noinline)) bool resize(struct shard *shard, size_t size) {
    ledger_note_slow_work();
    struct shard old = *shard, new = {ledger_pages(size * sizeof *new.slots), size - 1, 0, 0};
    if (!new.slots)
        return false;
    for (size_t at = 0; old.slots && at <= old.mask; at++)
        if (old.slots[at].address)
            *slot_of(&new, old.slots[at].address) = old.slots[at];
    /* A child that is forked in between must not unmap one table with the other's size. */
    __atomic_store_n(&shard->slots, NULL, __ATOMIC_RELEASE);
    __atomic_store_n(&shard->mask, new.mask, __ATOMIC_RELEASE);
    __atomic_store_n(&shard->slots, new.slots, __ATOMIC_RELEASE);
    unmap(&old);
    return true;
}

struct live_block block_table_put(struct live_block block) {
    struct shard *shard = shard_of(block.address);
    struct live_block former = {0, block.site, block.size};
    if (unlikely(!ledger_take(&shard->lock)))
        return former;
    if (likely(shard->count < shard->mask / 2) ||
        resize(shard, shard->slots ? 2 * (shard->mask + 1) : BIT(FEWEST_BITS))) {
        struct live_block *slot = slot_of(shard, block.address);
        former = *slot;
        *slot = block;
        shard->count += !former.address;
    }
    ledger_give(&shard->lock);
    return former;
}

/* Later blocks move up into the gap, so that no search has to pass a deleted one. */
HOT void close_gap(struct shard *shard, size_t gap) {
    struct live_block *slots = shard->slots;
    for (size_t at = gap; slots[at = (at + 1) & shard->mask].address;)
        if (((at - home_of(shard, slots[at].address)) & shard->mask) >= ((at - gap) & shard->mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    slots[gap] = (struct live_block){0};
}

struct live_block block_table_pull(uintptr_t address) {
    struct shard *shard = shard_of(address);
    struct live_block block = {0};
    if (!__atomic_load_n(&shard->count, __ATOMIC_RELAXED) || unlikely(!ledger_take(&shard->lock)))
        return block;
    struct live_block *slot = shard->slots ? slot_of(shard, address) : NULL;
    if (likely(slot && slot->address)) {
        block = *slot;
        close_gap(shard, slot - shard->slots);
        if (unlikely(--shard->count < shard->mask / 16) && shard->mask >> FEWEST_BITS > 1)
            resize(shard, (shard->mask + 1) / 4);
    }
    ledger_give(&shard->lock);
    return block;
}

bool block_table_holds(uintptr_t address) {
    struct shard *shard = shard_of(address);
    if (!ledger_take(&shard->lock))
        return false;
    bool is_held = shard->slots && slot_of(shard, address)->address;
    ledger_give(&shard->lock);
    return is_held;
}

void block_table_visit(void (*visit)(struct live_block, void *), void *argument) {
    for (struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++)
        if (shard->count && ledger_take(&shard->lock)) {
            for (size_t at = 0; shard->slots && at <= shard->mask; at++)
                if (shard->slots[at].address)
                    visit(shard->slots[at], argument);
            ledger_give(&shard->lock);
        }
}

void block_table_clear(void) {
    for (struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++)
        if (shard->slots && ledger_take(&shard->lock)) {
            struct shard old = *shard;
            __atomic_store_n(&shard->slots, NULL, __ATOMIC_RELEASE);
            shard->mask = shard->count = 0;
            unmap(&old);
            ledger_give(&shard->lock);
        }
}

void block_table_forked(void) {
    for (struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++) {
        shard->lock = 0; /* The kernel has wiped the slots. */
        shard->count = 0;
        if (!shard->slots) /* Another thread may have been changing them. */
            shard->mask = 0;
    }
}
