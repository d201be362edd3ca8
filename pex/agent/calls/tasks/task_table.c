/* What the agent keeps for each coroutine and greenlet: a hash table, and the memory for its entries. */
#include "agent/calls/tasks/task_table.h"

#include "agent/core/lock.h"

enum { FIRST_BUCKET_BITS = 9, SMALLEST_BLOCK_BITS = 5, SLAB_SIZE = 16 * PAGE, MEMORY_LIMIT = 1 << 30 };

_Static_assert(sizeof(struct task) <= 128, "An entry takes a block of this size.");

bool task_table_needs_lock;
static uint32_t serials;

static struct table {
    struct task **buckets;
    unsigned bucket_bits;
    size_t count, memory_used;
    struct slab {
        struct slab *older;
        size_t size;
    } * slabs;
    char *spare, *spare_end;
    void *free_blocks[32]; /* By the logarithm of their size. Each begins with the address of the next. */
} table;

static void lock(void) {
    if (unlikely(task_table_needs_lock))
        agent_lock();
}

static void unlock(void) {
    if (unlikely(task_table_needs_lock))
        agent_unlock();
}

static unsigned bits_for(size_t size) {
    return size <= BIT(SMALLEST_BLOCK_BITS) ? SMALLEST_BLOCK_BITS : 64 - __builtin_clzll(size - 1);
}

static bool add_slab(size_t needed) {
    size_t size = round_up(needed + sizeof(struct slab), SLAB_SIZE);
    struct slab *slab = table.memory_used + size <= MEMORY_LIMIT ? thread_pages(size) : NULL;
    if (!slab) {
        session_report(TROUBLE_NO_MEMORY);
        return false;
    }
    *slab = (struct slab){table.slabs, size};
    table.slabs = slab;
    table.memory_used += size;
    table.spare = (char *)(slab + 1);
    table.spare_end = (char *)slab + size;
    return true;
}

static void *take_block(size_t size) {
    unsigned bits = bits_for(size);
    if (unlikely(bits >= COUNT_OF(table.free_blocks)))
        return NULL;
    void *block = table.free_blocks[bits];
    if (likely(block)) {
        table.free_blocks[bits] = *(void **)block;
    } else if ((size_t)(table.spare_end - table.spare) >= BIT(bits) || add_slab(BIT(bits))) {
        block = table.spare;
        table.spare += BIT(bits);
    }
    return block;
}

static void give_block(void *block, size_t size) {
    if (block) {
        *(void **)block = table.free_blocks[bits_for(size)];
        table.free_blocks[bits_for(size)] = block;
    }
}

static size_t bucket_count(void) {
    return table.buckets ? BIT(table.bucket_bits) : 0;
}

static struct task **bucket_of(const void *key) {
    return &table.buckets[(uintptr_t)key * HASH_FACTOR >> (64 - table.bucket_bits)];
}

static void link_task(struct task *task) {
    task->next = *bucket_of(task->key);
    *bucket_of(task->key) = task;
}

static void grow_table(void) {
    size_t old_count = bucket_count();
    unsigned bits = old_count ? table.bucket_bits + 2 : FIRST_BUCKET_BITS;
    struct task **old = table.buckets, **fresh = thread_pages(BIT(bits) * sizeof *fresh);
    if (!fresh)
        return;
    table.buckets = fresh;
    table.bucket_bits = bits;
    for (size_t i = 0; i < old_count; i++)
        for (struct task *task = old[i], *next; task; task = next) {
            next = task->next;
            link_task(task);
        }
    if (old)
        KERNEL(munmap, old, old_count * sizeof *old);
}

struct task *task_find(const void *key) {
    lock();
    struct task *task = likely(table.buckets) ? *bucket_of(key) : NULL;
    while (task && task->key != key)
        task = task->next;
    unlock();
    return task;
}

struct task *task_add(const void *key) {
    lock();
    if (unlikely(2 * table.count >= bucket_count()))
        grow_table();
    struct task *task = likely(table.buckets) ? take_block(sizeof *task) : NULL;
    if (likely(task)) {
        *task = (struct task){.key = key, .serial = ++serials};
        link_task(task);
        table.count++;
    }
    unlock();
    return task;
}

void task_remove(struct task *task) {
    lock();
    struct task **link = likely(table.buckets) ? bucket_of(task->key) : &(struct task *){NULL};
    while (*link && *link != task)
        link = &(*link)->next;
    if (likely(*link)) {
        *link = task->next;
        table.count--;
        give_block(task->frames, task->room * sizeof *task->frames);
        give_block(task, sizeof *task);
    }
    unlock();
}

bool task_reserve_frames(struct task *task, size_t depth) {
    if (likely(depth <= task->room))
        return true;
    lock();
    give_block(task->frames, task->room * sizeof *task->frames);
    task->frames = take_block(depth * sizeof *task->frames);
    task->room = task->frames ? BIT(bits_for(depth * sizeof *task->frames)) / sizeof *task->frames : 0;
    unlock();
    return task->frames;
}

void task_table_visit(void (*visit)(struct task *task)) {
    lock();
    for (size_t i = 0; i < bucket_count(); i++)
        for (struct task *task = table.buckets[i]; task; task = task->next)
            visit(task);
    unlock();
}

/* With no lock of the runtime's, a thread may still be using an entry, which then has to stay mapped. */
void task_table_clear(void) {
    if (!table.buckets)
        return;
    for (struct slab *slab = table.slabs, *older; slab && !task_table_needs_lock; slab = older) {
        older = slab->older;
        KERNEL(munmap, slab, slab->size);
    }
    KERNEL(munmap, table.buckets, bucket_count() * sizeof *table.buckets);
    table = (struct table){0};
}
