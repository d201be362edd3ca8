/* Mapping a part of the pool. The job may have closed every descriptor or changed its user, so the part is reached from
 * one that is mapped already: with an old size of 0, mremap makes a second mapping of a shared one, of any length. */
#include "agent/events/window.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/core/kernel.h"

/* In pages. A thread's windows grow by GROWTH each time, so one that has few events holds little. */
enum { LARGEST_WINDOW = 64, GROWTH = 4, LONGEST_STEP = 8192 };
/* Under `ulimit -v`, all windows together take one part in so many, beyond a page for each thread. */
enum { PARTS_FOR_WINDOWS = 64 };

static int64_t pages_held;

/* Maps `count` pages that begin `skipped` pages after `from`. NULL if it cannot. */
static char *map_ahead(char *from, size_t skipped, size_t count) {
    /* After mlockall the new mapping would be locked as its source is, and use up the job's allowance. */
    KERNEL(munlock, from, PAGE);
    long address = KERNEL(mremap, from, 0, (skipped + count) * PAGE, MREMAP_MAYMOVE);
    if (address < 0)
        return NULL;
    if (skipped)
        KERNEL(munmap, address, skipped * PAGE);
    return (char *)address + skipped * PAGE;
}

/* The pages in between are mapped for a moment, so a long way is gone in steps. */
static char *map_far_ahead(char *from, size_t distance, size_t count, size_t step) {
    char *stone = NULL;
    for (;;) {
        bool is_last = distance <= step;
        char *next = map_ahead(stone ?: from, is_last ? distance : step, is_last ? count : 1);
        if (!next && step > LARGEST_WINDOW) {
            step /= GROWTH;
            continue;
        }
        if (stone)
            KERNEL(munmap, stone, PAGE);
        if (is_last || !next)
            return next;
        stone = next;
        distance -= step;
    }
}

struct pool_window window_open(struct pool_header *pool, const struct pool_window *last, uint64_t page) {
    struct rlimit memory = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    int64_t share = memory.rlim_cur / PARTS_FOR_WINDOWS / PAGE;
    int64_t spare = clamp(share - __atomic_load_n(&pages_held, __ATOMIC_RELAXED), 1, LARGEST_WINDOW);
    size_t count = clamp(GROWTH * last->count, 1, spare);
    struct pool_window from = last->count && last->first <= page ? *last : (struct pool_window){(char *)pool, 0, 1};
    uint64_t nearest = from.first + from.count - 1;
    char *base = map_far_ahead(from.base + (size_t)(from.count - 1) * PAGE, page - nearest, count,
                               clamp(share, LARGEST_WINDOW, LONGEST_STEP));
    if (!base)
        return (struct pool_window){0};
    __atomic_add_fetch(&pages_held, count, __ATOMIC_RELAXED);
    return (struct pool_window){base, page, count};
}

/* The record changes first: a child that is forked meanwhile must never unmap what is no longer a window. */
void window_replace(struct pool_window *window, struct pool_window other) {
    struct pool_window old = *window;
    if (old.base == other.base)
        return;
    __atomic_store_n(&window->base, NULL, __ATOMIC_SEQ_CST);
    window->first = other.first;
    window->count = other.count;
    __atomic_store_n(&window->base, other.base, __ATOMIC_SEQ_CST);
    if (old.base) {
        KERNEL(munmap, old.base, (size_t)old.count * PAGE);
        __atomic_sub_fetch(&pages_held, old.count, __ATOMIC_RELAXED);
    }
}
