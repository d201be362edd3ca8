/* A mapping of the start of a shared file, which takes more address space only as more of the file is used. */
#pragma once

#include "agent/core/agent.h"

enum { MOST_WINDOWS = 24 };

struct window {
    char *base;
    size_t size;
};

/* A mapping that cannot grow in place is mapped again elsewhere. The older windows stay, as aliases of the same pages,
 * so a pointer into the file stays valid for as long as the view is open. */
struct view {
    struct window current;
    struct window older[MOST_WINDOWS];
    unsigned older_count;
};

/* Maps at least `size` bytes of a file in place of whatever the view held, at the same address if it had one. */
bool view_open(struct view *view, long fd, size_t size);

/* Makes the first `size` bytes reachable from `current.base`. It needs no descriptor. One thread at a time. */
bool view_extend(struct view *view, size_t size);

/* Lets go of the file. The addresses stay valid, as zeros, for a thread that has not noticed yet. */
void view_close(struct view *view);

/* Gives the addresses back too. No thread may still hold a pointer into the view. */
void view_unmap(struct view *view);

/* The position in the file of an address in any of the view's windows. */
static inline size_t view_offset(const struct view *view, const void *address) {
    const struct window *window = view->older;
    while (window < view->older + view->older_count && (size_t)((const char *)address - window->base) >= window->size)
        window++;
    return (const char *)address - (window < view->older + view->older_count ? window : &view->current)->base;
}
