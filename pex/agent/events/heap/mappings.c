/* Tracers for mmap, mremap and munmap. */
#include <sys/mman.h>

#include "agent/events/heap/heap.h"
#include "agent/events/tracer.h"

enum { KEEP_OLD_MAPPING = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */

static void *mapped(void *start, size_t size) {
    return start == MAP_FAILED ? start : heap_allocated("mmap", start, size);
}

TRACER(HEAP_KINDS, void *, mmap, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return mapped(MUTED(UNTRACED(mmap)(hint, size, protection, flags, fd, offset)), size);
}

TRACER(HEAP_KINDS, void *, mmap64, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return mapped(MUTED(UNTRACED(mmap64)(hint, size, protection, flags, fd, offset)), size);
}

/* mremap's fifth argument is optional, and is in the same register either way. */
TRACER(HEAP_KINDS, void *, mremap, (void *old, size_t old_size, size_t size, int flags, void *hint)) {
    uint64_t began = old_size && !(flags & KEEP_OLD_MAPPING) ? heap_may_free(old) : 0;
    void *start = MUTED(UNTRACED(mremap)(old, old_size, size, flags, hint));
    if (start == MAP_FAILED)
        return start;
    heap_freed("mremap", old, KNOWN(old_size), began);
    return heap_allocated("mremap", start, size);
}

TRACER(HEAP_KINDS, int, munmap, (void *start, size_t size)) {
    uint64_t began = heap_may_free(start);
    int result = MUTED(UNTRACED(munmap)(start, size));
    if (result == 0)
        heap_freed("munmap", start, KNOWN(size), began);
    return result;
}
