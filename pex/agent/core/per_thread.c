/* Allocating each thread's copies of the per-thread variables, and reusing those of ended threads.
 *
 * Nothing is told of a thread's end, as a pthread key may call malloc. Copies are in use for as long as their owner's
 * `per_thread_offset` leads to them: the C library clears or unmaps that word when it recycles the thread's stack.
 * Unlike a thread id, that test stays right across fork and vfork. */
#include "agent/core/per_thread.h"

#include <linux/futex.h>

#include "agent/core/kernel.h"

enum { CACHE_LINE = 64, MOST_CHUNKS = 20, FIRST_CHUNK_SIZE = 2 * PAGE };
/* An owner is one of these, or the address of a thread's `per_thread_offset`. */
enum { FREE, LOCKED };

SHARED char __start_pex_per_thread[], __stop_pex_per_thread[];

THREAD_LOCAL uintptr_t per_thread_offset;
THREAD_LOCAL struct nesting nesting;

/* Each chunk is twice the size of the one before. It holds a row of owners, and then their copies. */
static _Alignas(CACHE_LINE) uintptr_t first_chunk[FIRST_CHUNK_SIZE / sizeof(uintptr_t)];
static uintptr_t *chunks[MOST_CHUNKS] = {first_chunk};
static per_thread_visitor *releases[8];

struct slot {
    unsigned chunk;
    size_t index;
    uintptr_t *owner;
    uintptr_t offset;
};

/* Steps through all slots, from one that is zeroed. */
static bool next_slot(struct slot *slot) {
    size_t stride = round_up(__stop_pex_per_thread - __start_pex_per_thread, CACHE_LINE);
    for (slot->index += slot->owner != NULL; slot->chunk < MOST_CHUNKS; slot->chunk++, slot->index = 0) {
        uintptr_t *chunk = __atomic_load_n(&chunks[slot->chunk], __ATOMIC_ACQUIRE);
        if (!chunk)
            break;
        size_t size = (size_t)FIRST_CHUNK_SIZE << slot->chunk;
        if ((slot->index + 1) * (stride + sizeof *chunk) <= size) {
            slot->owner = chunk + slot->index;
            slot->offset = (uintptr_t)chunk + size - (slot->index + 1) * stride - (uintptr_t)__start_pex_per_thread;
            return true;
        }
    }
    return false;
}

/* The kernel compares the word, as its page may be unmapped at any moment. This request wakes and moves nobody. */
static bool is_in_use(uintptr_t owner, uintptr_t offset) {
    if (owner == (uintptr_t)&per_thread_offset)
        return __atomic_load_n(&per_thread_offset, __ATOMIC_RELAXED) == offset;
    long result = KERNEL(futex, owner, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, chunks, (uint32_t)offset);
    return result != -EAGAIN && result != -EFAULT;
}

enum outcome { SEIZED, IN_USE, CONTENDED };

/* Locks the slot if no thread uses it. */
static enum outcome seize(const struct slot *slot) {
    uintptr_t owner = __atomic_load_n(slot->owner, __ATOMIC_RELAXED);
    if (owner == LOCKED ||
        !__atomic_compare_exchange_n(slot->owner, &owner, LOCKED, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return CONTENDED;
    if (owner != FREE && is_in_use(owner, slot->offset)) {
        __atomic_store_n(slot->owner, owner, __ATOMIC_RELEASE);
        return IN_USE;
    }
    for (size_t at = 0; owner != FREE && at < COUNT_OF(releases) && releases[at]; at++)
        releases[at](slot->offset);
    return SEIZED;
}

/* A slot of the last thread that had this stack is as good as a free one. */
static bool take_free_slot(void) {
    for (struct slot slot = {0}; next_slot(&slot);) {
        uintptr_t owner = __atomic_load_n(slot.owner, __ATOMIC_RELAXED), none = 0;
        if ((owner != FREE && owner != (uintptr_t)&per_thread_offset) || seize(&slot) != SEIZED)
            continue;
        __builtin_memcpy(per_thread_shifted(__start_pex_per_thread, slot.offset), __start_pex_per_thread,
                         __stop_pex_per_thread - __start_pex_per_thread);
        /* A signal handler may have got there first. */
        bool is_first = __atomic_compare_exchange_n(&per_thread_offset, &none, slot.offset, false, __ATOMIC_SEQ_CST,
                                                    __ATOMIC_RELAXED);
        __atomic_store_n(slot.owner, is_first ? (uintptr_t)&per_thread_offset : FREE, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}

static bool add_chunk(unsigned number) {
    size_t size = (size_t)FIRST_CHUNK_SIZE << number;
    uintptr_t *chunk = number < MOST_CHUNKS ? kernel_pages(size) : NULL, *none = NULL;
    if (chunk && !__atomic_compare_exchange_n(&chunks[number], &none, chunk, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        KERNEL(munmap, chunk, size);
    return chunk;
}

/* Frees the slots of ended threads. If most are in use it adds a chunk too, so that the next sweep is far off. Threads
 * that sweep at once share the freeing, so how few one of them has freed says nothing of the room. */
static bool make_room(void) {
    size_t count = 0, used = 0, freed = 0;
    struct slot slot = {0};
    for (; next_slot(&slot); count++) {
        enum outcome outcome = seize(&slot);
        used += outcome == IN_USE;
        freed += outcome == SEIZED;
        if (outcome == SEIZED)
            __atomic_store_n(slot.owner, FREE, __ATOMIC_RELEASE);
    }
    return (freed && used < count - count / 4) || add_chunk(slot.chunk) || freed;
}

uintptr_t per_thread_allocate(void) {
    while (!take_free_slot() && make_room())
        continue;
    return __atomic_load_n(&per_thread_offset, __ATOMIC_RELAXED);
}

void per_thread_on_reuse(per_thread_visitor *release) {
    for (size_t at = 0; at < COUNT_OF(releases); at++)
        if (__sync_bool_compare_and_swap(&releases[at], NULL, release) || releases[at] == release)
            return;
}

void per_thread_visit_all(per_thread_visitor *visit) {
    for (struct slot slot = {0}; next_slot(&slot);)
        if (*slot.owner > LOCKED)
            visit(slot.offset);
}
