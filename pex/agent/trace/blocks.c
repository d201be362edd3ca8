/* Taking the pool's blocks in turn, and reusing the oldest. */
#include "trace/blocks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/kernel.h"

enum { ID_BITS = 22, ID_MASK = (1 << ID_BITS) - 1, MOST_TRIES = 4096, BLOCKS_KEPT_RESIDENT = 1024 };

_Static_assert(sizeof(struct block) == BLOCK_SIZE, "A block is a page.");

/* Its pid and tid, below a part of the number of the namespace in which they mean it. */
uint64_t writer_owner_for(int32_t pid, int32_t tid) {
    struct stat space = {0};
    KERNEL(stat, "/proc/self/ns/pid", &space);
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
    pool->is_out_of_space = true;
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
        __atomic_add_fetch(&pool->homeless, header->events + header->lost, __ATOMIC_RELAXED);
    for (volatile uint64_t *word = &header->sequence; word < (uint64_t *)(header + 1); word++)
        *word = 0;
    return true;
}

struct block *blocks_take(struct pool_header *pool, uint64_t owner, uint64_t *sequence) {
    static unsigned taken_here;
    for (uint64_t tries = 0, count; tries < MOST_TRIES && tries < (count = pool->block_count); tries++) {
        if (!pool->wraps && pool->taken >= count)
            break;
        *sequence = __atomic_add_fetch(&pool->taken, 1, __ATOMIC_RELAXED);
        if (!pool->wraps && *sequence > count)
            break;
        /* The pages that it has filled would count as the job's own memory. */
        if (++taken_here % BLOCKS_KEPT_RESIDENT == 0 && count > BLOCKS_KEPT_RESIDENT)
            KERNEL(madvise, (char *)pool + BLOCK_SIZE, count * BLOCK_SIZE, MADV_DONTNEED);
        uint64_t index = (*sequence - 1) % count;
        struct block *block = (struct block *)pool + 1 + index;
        if (has_storage(pool, block, index) && claim(pool, &block->header, owner))
            return block;
    }
    return NULL;
}
