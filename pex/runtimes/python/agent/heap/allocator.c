/* A layer over Python's allocator, in its mem and object domains. The raw domain is malloc. */
#include "runtimes/python/agent/heap/allocator.h"

#include "agent/core/journal.h"
#include "agent/heap/heap.h"
#include "runtimes/python/agent/heap/free_lists.h"
#include "runtimes/python/agent/heap/pymalloc.h"

enum { NOT_TRACING = -2 };

static const char NAME[] = "python";
static struct allocator below[DOMAINS];
static bool is_in[DOMAINS];
bool python_heap_is_followed;

/* ---- what the interpreter makes for the hooks ---- */

/* The instructions that begin, resume, suspend and end a call. */
static const uint8_t HOOKED_OPCODES[NEWEST_MINOR - OLDEST_MINOR + 1][6] = {
    [12 - OLDEST_MINOR] = {151, 240, 242, 243, 247},
    [13 - OLDEST_MINOR] = {149, 207, 236, 239, 240, 241},
    [14 - OLDEST_MINOR] = {128, 196, 245, 246, 247},
    [15 - OLDEST_MINOR] = {128, 200, 201, 244, 245, 246},
};

static bool is_hooked_opcode[256], is_monitored;
/* The latest block that was left out. */
static const void *hooks_block;

static PER_THREAD struct disowned {
    unsigned count;
    const void *blocks[16];
} disowned;

/* At those instructions the program allocates nothing. sys.monitoring makes its record of the code there, in the mem
 * domain, an integer for each callback, and in a build with a JIT a list. */
HOT bool is_for_hooks(int domain, size_t size) {
    enum { LIST_SIZE = 56 };
    if (!is_monitored || (domain == OBJECT && size - py.header_size - WORD - 1 >= WORD && size != LIST_SIZE))
        return false;
    const void *state = py.PyThreadState_GetUnchecked();
    uintptr_t frame = state ? python_running_frame(state) : 0;
    return frame && python_frame_has_code(frame) &&
           is_hooked_opcode[*(const uint8_t *)frame_word(frame, python_layout.at.instr_ptr)];
}

bool python_allocates_for_hooks(enum domain domain, size_t size) {
    return is_for_hooks(domain, size);
}

static void note_monitoring(bool is_on) {
    is_monitored = is_on && hooks == &monitoring_hooks && !(session.options & WITHOUT_HOOKS);
    for (size_t at = 0; at < COUNT_OF(*HOOKED_OPCODES); at++) {
        uint8_t opcode = HOOKED_OPCODES[py.minor - OLDEST_MINOR][at];
        is_hooked_opcode[opcode] = opcode;
    }
}

bool python_allocator_disown(const void *block) {
    if (block == hooks_block)
        return false;
    bool was_booked = ledger_take_back(block);
    struct disowned *own = trace_wants(BIT(EVENT_ALLOC)) ? per_thread(disowned) : NULL;
    if (!own || !trace_take_back(EVENT_ALLOC, block))
        return was_booked;
    own->count %= COUNT_OF(own->blocks);
    own->blocks[own->count++] = block;
    return true;
}

HOT bool has_no_event(const void *block) {
    const struct disowned *seen = per_thread_peek(disowned);
    for (unsigned i = seen->count; i--;)
        if (seen->blocks[i] == block) {
            struct disowned *own = per_thread(disowned);
            own->blocks[i] = own->blocks[--own->count];
            return true;
        }
    return false;
}

/* ---- the layer ---- */

/* A program that embeds Python may go on, so its frees still count. */
void python_heap_end(void) {
    int arguments = 0;
    void *values;
    if (ledger_is_on && (py.Py_GetArgcArgv(&arguments, &values), arguments)) {
        ledger_exiting();
        ledger_stop();
    }
}

HOT void *allocated(int domain, void *block, size_t size) {
    if (unlikely(is_for_hooks(domain, size))) {
        hooks_block = block;
        return block;
    }
    return heap_allocated(NAME, block, size);
}

HOT void freeing(const void *block) {
    python_heap_end_if_finalizing();
    if (unlikely(!ledger_is_on))
        python_heap_leave_ended_session();
    if (block == hooks_block)
        hooks_block = NULL;
    else if (likely(!(trace_kinds & HEAP_KINDS) || !has_no_event(block)))
        heap_freeing(NAME, block);
    else if (ledger_is_on)
        ledger_remove(block);
}

#define LAYER(domain)                                                                                                  \
    static void *allocate_##domain(void *context, size_t size) {                                                       \
        free_lists_keep_closed();                                                                                      \
        void *block;                                                                                                   \
        RUN_MUTED(block = below[domain].allocate(context, size));                                                      \
        return allocated(domain, block, size);                                                                         \
    }                                                                                                                  \
    static void *allocate_zeros_##domain(void *context, size_t count, size_t size) {                                   \
        return allocated(domain, MUTED(below[domain].allocate_zeros(context, count, size)), count * size);             \
    }                                                                                                                  \
    static void *resize_##domain(void *context, void *old, size_t size) {                                              \
        if (old == hooks_block)                                                                                        \
            hooks_block = NULL;                                                                                        \
        struct heap_release release = heap_may_free(old);                                                              \
        void *block = MUTED(below[domain].resize(context, old, size));                                                 \
        heap_freed_if(block, NAME, release);                                                                           \
        return heap_allocated(NAME, block, size);                                                                      \
    }                                                                                                                  \
    static void release_##domain(void *context, void *block) {                                                         \
        freeing(block);                                                                                                \
        RUN_MUTED(below[domain].release(context, block));                                                              \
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

static void change_layers(bool is_wanted) {
    struct allocator top[DOMAINS];
    for (int domain = 0; domain < DOMAINS; domain++)
        py.PyMem_GetAllocator(FIRST_DOMAIN + domain, &top[domain]);
    bool goes_below = is_tracemalloc(top);
    for (int domain = 0; domain < DOMAINS; domain++)
        if (change(goes_below ? top[domain].context : &top[domain], domain, is_wanted) && !goes_below)
            py.PyMem_SetAllocator(FIRST_DOMAIN + domain, &top[domain]);
}

void python_heap_follow(bool is_on) {
    bool is_wanted = is_on && heap_is_wanted();
    if (!is_wanted && !python_heap_is_followed && !is_in[MEM] && !is_in[OBJECT])
        return;
    python_heap_is_followed = is_wanted;
    hooks_block = NULL;
    note_monitoring(is_wanted);
    if (is_wanted) {
        python_sites_start();
        if (!free_lists_close())
            journal_note(
                "has free lists that were not found. An object that Python reuses stays with its first maker.");
    } else {
        free_lists_reopen();
        python_sites_stop();
    }
    change_layers(false);
    if (!pymalloc_sample(is_wanted && heap_sample_bytes) && is_wanted)
        change_layers(true);
}

void python_heap_leave_ended_session(void) {
    if (session_is_open() || !(session.options & WITHOUT_HOOKS) || !python_heap_is_followed || *python_finalizing ||
        !py.PyThreadState_GetUnchecked() || py.PyInterpreterState_Get() != py.PyInterpreterState_Main())
        return;
    int error = errno;
    trace_stop();
    python_heap_follow(false);
    errno = error;
}
