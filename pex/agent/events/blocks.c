/* Taking the pool's blocks in turn, and reusing the oldest. */
#include "agent/events/blocks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/core/kernel.h"

enum { ID_BITS = 22, ID_MASK = (1 << ID_BITS) - 1, MOST_TRIES = 4096, BLOCKS_KEPT_RESIDENT = 1024 };

_Static_assert(sizeof(struct block) == BLOCK_SIZE, "A block is a page.");

/* An owner is the thread's pid and tid, below a part of the number of their PID namespace. */
uint64_t writer_owner_for(int32_t pid, int32_t tid) {
    struct stat space = {0};
    kernel_stat("/proc/self/ns/pid", &space);
    return space.st_ino << 2 * ID_BITS | (uint64_t)pid << ID_BITS | tid;
}

uint64_t writer_owner(void) {
    return writer_owner_for(KERNEL(getpid), KERNEL(gettid));
}

static bool has_ended(uint64_t owner, uint64_t asker) {
    return owner >> 2 * ID_BITS == asker >> 2 * ID_BITS &&
           KERNEL(tgkill, owner >> ID_BITS & ID_MASK, owner & ID_MASK, 0) == -ESRCH;
}

static bool has_storage(struct pool_header *pool, struct block *block, uint64_t index) {
    if (kernel_reserve(&block->header.probe))
        return true;
    if (index < pool->block_count)
        pool->block_count = index;
    return false;
}

static bool claim(struct pool_header *pool, struct block_header *header, uint64_t owner) {
    uint64_t former = __atomic_load_n(&header->owner, __ATOMIC_ACQUIRE);
    if ((former && !has_ended(former, owner)) ||
        !__atomic_compare_exchange_n(&header->owner, &former, owner, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    if (__atomic_exchange_n(&header->sequence, 0, __ATOMIC_SEQ_CST))
        __atomic_add_fetch(&pool->unattributed, header->events + header->lost, __ATOMIC_RELAXED);
    for (volatile uint64_t *word = &header->sequence; word < (uint64_t *)(header + 1); word++)
        *word = 0;
    return true;
}

/* The pages that it has filled would count as the process's own memory. */
static void shed_pages(const struct pool_window *window) {
    static unsigned taken_here;
    if (window->count > BLOCKS_KEPT_RESIDENT && ++taken_here % BLOCKS_KEPT_RESIDENT == 0)
        KERNEL(madvise, window->base, (size_t)window->count * BLOCK_SIZE, MADV_DONTNEED);
}

struct taken blocks_take(const struct writer *writer, uint64_t time) {
    struct pool_header *pool = writer->pool;
    struct pool_window fresh = {0}; /* The writer's own window stays, with its last block, until there is a new one. */
    const struct pool_window *window = &writer->window;
    shed_pages(window);
    for (uint64_t tries = 0, count; tries < MOST_TRIES && tries < (count = pool->block_count); tries++) {
        if (!pool->wraps && pool->taken >= count)
            break;
        uint64_t sequence = __atomic_add_fetch(&pool->taken, 1, __ATOMIC_RELAXED);
        if (!pool->wraps && sequence > count)
            break;
        uint64_t index = (sequence - 1) % count, page = 1 + index;
        if (!window_holds(window, page)) {
            if (window_holds(window, 0)) /* The window holds all of the pool, so the header's count is false. */
                break;
            window_replace(&fresh, window_open(pool, window, page));
            window = &fresh;
        }
        if (!window->base) {
            pool->lacked_addresses = true;
            /* Many tries would otherwise use up the pool. */
            __atomic_compare_exchange_n(&pool->taken, &sequence, sequence - 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
            return (struct taken){0};
        }
        struct block *block = (struct block *)window->base + (page - window->first);
        if (has_storage(pool, block, index) && claim(pool, &block->header, writer->owner))
            return (struct taken){block, sequence, *window};
    }
    window_replace(&fresh, (struct pool_window){0});
    pool->full_at = pool->full_at ?: time;
    return (struct taken){0};
}
