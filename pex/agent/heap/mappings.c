/* Tracers for mmap, mremap and munmap. */
#include <sys/mman.h>

#include "agent/events/tracer.h"
#include "agent/heap/heap.h"

enum { KEEP_OLD_MAPPING = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */

static void *allocated(const char *function, void *start, size_t size) {
    if (start != MAP_FAILED && heap_wants_event(EVENT_ALLOC))
        trace_block(EVENT_ALLOC, function, start, KNOWN(size), ticks());
    return start;
}

static uint64_t may_free(const void *start) {
    return start && heap_wants_event(EVENT_FREE) ? ticks() : 0;
}

static void freed(const char *function, const void *start, size_t size, uint64_t time) {
    if (time && heap_wants_event(EVENT_FREE))
        trace_block(EVENT_FREE, function, start, KNOWN(size), time);
}

static void *mapped(void *start, size_t size) {
    return allocated("mmap", start, size);
}

TRACER(HEAP_KINDS, void *, mmap, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return mapped(MUTED(UNTRACED(mmap)(hint, size, protection, flags, fd, offset)), size);
}

TRACER(HEAP_KINDS, void *, mmap64, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return mapped(MUTED(UNTRACED(mmap64)(hint, size, protection, flags, fd, offset)), size);
}

/* mremap's fifth argument is optional, and is in the same register either way. */
TRACER(HEAP_KINDS, void *, mremap, (void *old, size_t old_size, size_t size, int flags, void *hint)) {
    uint64_t began = old_size && !(flags & KEEP_OLD_MAPPING) ? may_free(old) : 0;
    void *start = MUTED(UNTRACED(mremap)(old, old_size, size, flags, hint));
    if (start == MAP_FAILED)
        return start;
    freed("mremap", old, old_size, began);
    return allocated("mremap", start, size);
}

TRACER(HEAP_KINDS, int, munmap, (void *start, size_t size)) {
    uint64_t began = may_free(start);
    int result = MUTED(UNTRACED(munmap)(start, size));
    if (result == 0)
        freed("munmap", start, size, began);
    return result;
}
