/* A layer over Python's allocator, in its mem and object domains. The raw domain is malloc. */
#include "agent/core/per_thread.h"
#include "agent/heap/heap.h"
#include "runtimes/python/agent/events/heap.h"

enum { MEM, OBJECT, DOMAINS, FIRST_DOMAIN = 1, NOT_TRACING = -2 };

struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeros)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

static const char NAME[] = "python";
static struct allocator below[DOMAINS];
static bool is_in[DOMAINS];

static PER_THREAD struct disowned {
    unsigned count;
    const void *blocks[16];
} disowned;

bool python_allocator_disown(const void *block) {
    struct disowned *own = trace_wants(BIT(EVENT_ALLOC)) ? per_thread(disowned) : NULL;
    if (!own || !trace_take_back(EVENT_ALLOC, block))
        return false;
    ledger_take_back(block);
    own->count %= COUNT_OF(own->blocks);
    own->blocks[own->count++] = block;
    return true;
}

void python_allocator_disown_monitoring(const PyObject *code, const PyObject *offset) {
    enum { MONITORING_FIELD = 20 };
    python_allocator_disown(offset);
    if (trace_wants(BIT(EVENT_ALLOC))) /* The record lasts as long as the code does. */
        trace_take_back(EVENT_ALLOC, python_field(code, MONITORING_FIELD - (py.minor == 12)));
}

HOT bool was_disowned(const void *block) {
    const struct disowned *seen = per_thread_peek(disowned);
    for (unsigned i = seen->count; i--;)
        if (seen->blocks[i] == block) {
            struct disowned *own = per_thread(disowned);
            own->blocks[i] = own->blocks[--own->count];
            return true;
        }
    return false;
}

#define LAYER(domain)                                                                                                  \
    static void *allocate_##domain(void *context, size_t size) {                                                       \
        return heap_allocated(NAME, MUTED(below[domain].allocate(context, size)), size);                               \
    }                                                                                                                  \
    static void *allocate_zeros_##domain(void *context, size_t count, size_t size) {                                   \
        return heap_allocated(NAME, MUTED(below[domain].allocate_zeros(context, count, size)), count * size);          \
    }                                                                                                                  \
    static void *resize_##domain(void *context, void *old, size_t size) {                                              \
        struct heap_release release = heap_may_free(old);                                                              \
        void *block = MUTED(below[domain].resize(context, old, size));                                                 \
        heap_freed_if(block, NAME, release);                                                                           \
        return heap_allocated(NAME, block, size);                                                                      \
    }                                                                                                                  \
    static void release_##domain(void *context, void *block) {                                                         \
        if (!was_disowned(block))                                                                                      \
            heap_freeing(NAME, block);                                                                                 \
        trace_muted++;                                                                                                 \
        below[domain].release(context, block);                                                                         \
        trace_muted--;                                                                                                 \
    }

LAYER(MEM)
LAYER(OBJECT)

static const struct allocator LAYERS[DOMAINS] = {
    {NULL, allocate_MEM, allocate_zeros_MEM, resize_MEM, release_MEM},
    {NULL, allocate_OBJECT, allocate_zeros_OBJECT, resize_OBJECT, release_OBJECT},
};

/* The context stays as it is, so a thread that runs with no GIL can use any mixture of the old and the new. Under a
 * layer that somebody else has added, ours has to stay in. */
static bool change(struct allocator *allocator, int domain, bool is_wanted) {
    if (is_wanted == is_in[domain] || (!is_wanted && allocator->allocate != LAYERS[domain].allocate))
        return false;
    if (is_wanted)
        below[domain] = *allocator;
    struct allocator next = is_wanted ? LAYERS[domain] : below[domain];
    next.context = allocator->context;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *allocator = next;
    is_in[domain] = is_wanted;
    return true;
}

/* As it stops, tracemalloc puts back the allocators that it found, which would drop a layer above it. So ours goes
 * below. Its contexts point into its row of those allocators: mem, raw and object. */
static bool is_tracemalloc(const struct allocator top[static DOMAINS]) {
    return (uintptr_t)top[OBJECT].context - (uintptr_t)top[MEM].context == 2 * sizeof *top &&
           py.PyTraceMalloc_Untrack(0, 0) != NOT_TRACING;
}

void python_allocator_trace(bool is_on) {
    bool is_wanted = is_on && heap_is_wanted();
    if (is_wanted == is_in[MEM] && is_wanted == is_in[OBJECT])
        return;
    struct allocator top[DOMAINS];
    for (int domain = 0; domain < DOMAINS; domain++)
        py.PyMem_GetAllocator(FIRST_DOMAIN + domain, &top[domain]);
    bool goes_below = is_tracemalloc(top);
    for (int domain = 0; domain < DOMAINS; domain++)
        if (change(goes_below ? top[domain].context : &top[domain], domain, is_wanted) && !goes_below)
            py.PyMem_SetAllocator(FIRST_DOMAIN + domain, &top[domain]);
}
