/* A mapping of a shared file that grows as the file is used. */
#include "agent/core/view.h"

#include <sys/mman.h>

#include "agent/core/kernel.h"

/* The kernel packs mappings together, so one that has to grow is moved this far from the others. Each further view
 * goes as far again. The address is only a hint. */
static const uintptr_t ROOM_TO_GROW = 8ull << 30;

static void clear(const struct window *window) {
    if (window->size)
        KERNEL(mmap, window->base, window->size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

static void clear_older(const struct view *view) {
    for (unsigned i = 0; i < view->older_count; i++)
        clear(&view->older[i]);
}

bool view_open(struct view *view, long fd, size_t size) {
    size = round_up(size, PAGE);
    if (size > view->current.size)
        view_unmap(view);
    clear_older(view);
    struct window *window = &view->current;
    long address = KERNEL(mmap, window->base, window->size ?: size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (window->size ? MAP_FIXED : 0), fd, 0);
    if (address < 0)
        return false;
    *window = (struct window){(char *)address, window->size ?: size};
    KERNEL(madvise, address, window->size, MADV_DONTDUMP); /* A core dump would fill in every hole. */
    kernel_unlock_pages(window->base, window->size);
    return true;
}

/* With an old size of 0, mremap makes a second mapping of a shared one. */
static long map_again(const struct window *window, size_t size) {
    static unsigned moves;
    uintptr_t hint = ((uintptr_t)&moves & -PAGE) - ROOM_TO_GROW * (8 + moves++ % 8);
    long reserved = KERNEL(mmap, hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    long address =
        reserved < 0 ? reserved : KERNEL(mremap, window->base, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, reserved);
    if (address < 0 && reserved >= 0)
        KERNEL(munmap, reserved, size);
    return address;
}

bool view_extend(struct view *view, size_t size) {
    struct window *window = &view->current;
    if (size <= window->size)
        return true;
    size = round_up(size + size / 8, 16 * PAGE);
    if (KERNEL(mremap, window->base, window->size, size, 0) < 0) {
        long address = view->older_count < MOST_WINDOWS ? map_again(window, size) : -1;
        if (address < 0)
            return false;
        view->older[view->older_count] = *window;
        __atomic_store_n(&view->older_count, view->older_count + 1, __ATOMIC_RELEASE);
        __atomic_store_n(&window->base, (char *)address, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&window->size, size, __ATOMIC_RELEASE);
    return true;
}

void view_close(struct view *view) {
    clear(&view->current);
    clear_older(view);
}

void view_unmap(struct view *view) {
    while (view->older_count) {
        const struct window *window = &view->older[--view->older_count];
        KERNEL(munmap, window->base, window->size);
    }
    if (view->current.size)
        KERNEL(munmap, view->current.base, view->current.size);
    view->current = (struct window){0};
}
