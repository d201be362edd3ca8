/* Sampling pymalloc's blocks with no layer over its free.
 *
 * pymalloc leaves a block of more than 512 bytes to malloc, and gives any address outside its arenas to free. So large
 * blocks are sampled by the tracers of those. A small block that is picked is made large, and its free is then seen. */
#include "runtimes/python/agent/heap/pymalloc.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/heap/heap.h"
#include "runtimes/python/agent/heap/allocator.h"
#include "runtimes/python/agent/heap/free_lists.h"

enum { LARGEST_SMALL = 512, PADDED = LARGEST_SMALL + 1 };

static struct allocator pymalloc;
static bool is_in;

static struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *arena, size_t size);
} arenas;

/* 0 if the block is not to be booked here. */
static uint64_t take_ticket(enum domain domain, size_t size) {
    uint64_t ticket = sampling_pick(size);
    python_heap_leave_ended_session();
    return ticket && !trace_muted && !python_allocates_for_hooks(domain, size) ? ticket : 0;
}

static void *booked(void *block, uint64_t ticket) {
    if (block)
        ledger_add_picked(block, ticket, NULL);
    return block;
}

static __attribute__((noinline)) void *allocate_slowly(void *context, size_t size, enum domain domain, bool is_zeroed) {
    free_lists_keep_closed();
    if (!trace_muted)
        resident_poll(NULL, 0, NULL);
    uint64_t ticket = take_ticket(domain, size);
    if (ticket && size && size <= LARGEST_SMALL)
        return booked(MUTED(pymalloc.allocate_zeros(context, 1, PADDED)), ticket);
    return is_zeroed ? pymalloc.allocate_zeros(context, 1, size) : pymalloc.allocate(context, size);
}

static __attribute__((aligned(64))) void *allocate_memory(void *context, size_t size) {
    return sampling_passes_over(size) ? pymalloc.allocate(context, size) : allocate_slowly(context, size, MEM, false);
}

static __attribute__((aligned(64))) void *allocate_object(void *context, size_t size) {
    return free_lists_are_closed() && sampling_passes_over(size) ? pymalloc.allocate(context, size)
                                                                 : allocate_slowly(context, size, OBJECT, false);
}

/* Python has checked that the product fits. */
static void *allocate_zeros(void *context, size_t count, size_t size) {
    return sampling_passes_over(count * size) ? pymalloc.allocate_zeros(context, count, size)
                                              : allocate_slowly(context, count * size, MEM, true);
}

static __attribute__((noinline)) void *resize_slowly(void *context, void *old, size_t size) {
    uint64_t ticket = sampling_passes_over(size) ? 0 : take_ticket(MEM, size);
    struct heap_release release = heap_may_free(old);
    void *block = MUTED(pymalloc.resize(context, old, ticket && size < PADDED ? PADDED : size));
    heap_freed_if(block, NULL, release);
    return ticket ? booked(block, ticket) : block;
}

/* Whether this reaches realloc depends on the old block, so it is sampled here at any size. */
static void *resize(void *context, void *old, size_t size) {
    if (likely((!old || sampling_rules_out(old)) && sampling_passes_over(size)))
        return MUTED(pymalloc.resize(context, old, size));
    return resize_slowly(context, old, size);
}

/* The pages of an arena are not to be charged beside its blocks. */
static void *allocate_arena(void *context, size_t size) {
    return MUTED(arenas.allocate(context, size));
}

static void follow_arenas(bool is_wanted) {
    struct arena_allocator top;
    py.PyObject_GetArenaAllocator(&top);
    if (is_wanted && !arenas.allocate)
        arenas = top;
    if (top.allocate == (is_wanted ? arenas.allocate : allocate_arena)) {
        top.allocate = is_wanted ? allocate_arena : arenas.allocate;
        py.PyObject_SetArenaAllocator(&top);
    }
}

static bool is_plain_pymalloc(void) {
    const char *(*name)(void) = dlsym(RTLD_DEFAULT, "_PyMem_GetCurrentAllocatorName");
    dlerror(); /* The program must not find our error. */
    return name && name() && !strcmp(name(), "pymalloc");
}

/* Under a layer that somebody else has added, ours has to stay in. */
static void take_out(void) {
    struct allocator top[DOMAINS];
    for (int domain = 0; domain < DOMAINS; domain++)
        py.PyMem_GetAllocator(FIRST_DOMAIN + domain, &top[domain]);
    is_in = top[MEM].allocate != allocate_memory || top[OBJECT].allocate != allocate_object;
    for (int domain = 0; domain < DOMAINS && !is_in; domain++)
        py.PyMem_SetAllocator(FIRST_DOMAIN + domain, &pymalloc);
}

static void put_in(void) {
    py.PyMem_GetAllocator(FIRST_DOMAIN + OBJECT, &pymalloc);
    struct allocator layer = {pymalloc.context, allocate_memory, allocate_zeros, resize, pymalloc.release};
    py.PyMem_SetAllocator(FIRST_DOMAIN + MEM, &layer);
    layer.allocate = allocate_object;
    py.PyMem_SetAllocator(FIRST_DOMAIN + OBJECT, &layer);
    is_in = true;
}

bool pymalloc_sample(bool is_wanted) {
    if (is_in)
        take_out();
    bool serves = is_wanted && is_plain_pymalloc();
    if (serves)
        put_in();
    follow_arenas(serves);
    return serves;
}
