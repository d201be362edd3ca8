/* Tracers for the malloc family. */
#include "agent/events/tracer.h"
#include "agent/heap/heap.h"

bool heap_awaits_engine;

/* These are apart from their tracers, so that a shortcut saves no registers. */
static void *follow_malloc(size_t size, const void *caller);
static void *follow_calloc(size_t count, size_t size, const void *caller);
static void follow_free(void *block);

TRACER(HEAP_KINDS, void *, malloc, (size_t size)) {
    if (likely(malloc_tracer.has_shortcut && !trace_muted && sampling_passes_over(size)))
        return UNTRACED(malloc)(size);
    return follow_malloc(size, __builtin_return_address(0));
}

TRACER(HEAP_KINDS, void *, calloc, (size_t count, size_t size)) {
    if (likely(calloc_tracer.has_shortcut && !trace_muted && sampling_passes_over(count * size)))
        return UNTRACED(calloc)(count, size);
    return follow_calloc(count, size, __builtin_return_address(0));
}

TRACER(HEAP_KINDS, void, free, (void *block)) {
    likely(free_tracer.has_shortcut && sampling_rules_out(block)) ? UNTRACED(free)(block) : follow_free(block);
}

static __attribute__((noinline)) void *follow_malloc(size_t size, const void *caller) {
    void *block;
    RUN_MUTED(block = UNTRACED(malloc)(size));
    return heap_allocated_by(caller, "malloc", block, size);
}

static __attribute__((noinline)) void *follow_calloc(size_t count, size_t size, const void *caller) {
    void *block;
    RUN_MUTED(block = UNTRACED(calloc)(count, size));
    return heap_allocated_by(caller, "calloc", block, count * size);
}

static __attribute__((noinline)) void follow_free(void *block) {
    heap_freeing("free", block);
    RUN_MUTED(UNTRACED(free)(block));
}

TRACER(HEAP_KINDS, void *, aligned_alloc, (size_t alignment, size_t size)) {
    return heap_allocated("aligned_alloc", MUTED(UNTRACED(aligned_alloc)(alignment, size)), size);
}

TRACER(HEAP_KINDS, void *, memalign, (size_t alignment, size_t size)) {
    return heap_allocated("memalign", MUTED(UNTRACED(memalign)(alignment, size)), size);
}

TRACER(HEAP_KINDS, int, posix_memalign, (void **block, size_t alignment, size_t size)) {
    int error = MUTED(UNTRACED(posix_memalign)(block, alignment, size));
    heap_allocated("posix_memalign", error ? NULL : *block, size);
    return error;
}

TRACER(HEAP_KINDS, void *, valloc, (size_t size)) {
    return heap_allocated("valloc", MUTED(UNTRACED(valloc)(size)), size);
}

TRACER(HEAP_KINDS, void *, pvalloc, (size_t size)) {
    return heap_allocated("pvalloc", MUTED(UNTRACED(pvalloc)(size)), round_up(size, PAGE));
}

/* A size of 0 frees the block, and gives NULL. */
HOT void *resized(struct heap_release old, void *block, size_t size) {
    heap_freed_if(block || !size, "realloc", old);
    return heap_allocated("realloc", block, size);
}

TRACER(HEAP_KINDS, void *, realloc, (void *old, size_t size)) {
    struct heap_release release = heap_may_free(old);
    return resized(release, MUTED(UNTRACED(realloc)(old, size)), size);
}

TRACER(HEAP_KINDS, void *, reallocarray, (void *old, size_t count, size_t size)) {
    struct heap_release release = heap_may_free(old);
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    return resized(release, MUTED(UNTRACED(reallocarray)(old, count, size)), bytes);
}

#define FREE(name)                                                                                                     \
    TRACER(HEAP_KINDS, void, name, (void *block, size_t second, size_t third)) {                                       \
        heap_freeing(#name, block);                                                                                    \
        trace_muted++;                                                                                                 \
        UNTRACED(name)(block, second, third);                                                                          \
        trace_muted--;                                                                                                 \
    }

FREE(free_sized)
FREE(free_aligned_sized)
