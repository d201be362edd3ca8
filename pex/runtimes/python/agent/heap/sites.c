/* The heap site of a thread that is running Python code: the interpreter's own frames, each at its line.
 *
 * Where there are hooks, most of the walk is saved. A frame's callers stay as they are for as long as it runs, and a
 * counted call whose `has_managed_site` is still set has been running since the last walk. So each has an anchor, and
 * the walk ends at the innermost. An anchor is the call's own frame, or if in doubt one of its callers'. */
#include "runtimes/python/agent/heap/sites.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/heap/sites.h"
#include "runtimes/python/agent/heap/lines.h"

enum { MOST_SUCCESSORS = 1 << 20, RECENT_BITS = 11 };

struct anchor {
    uintptr_t frame;      /* 0 stands for the end of the stack. */
    uint32_t caller_site; /* The site of the frames below it. */
};

/* A look-up of a site, and its answer. */
struct lookup {
    uint32_t parent, procedure, line, site;
};

/* For each site, the look-up that last came after its own. A large program has so many sites that the ledger's index
 * misses the processor's caches twice. But it repeats itself, and then reads this array nearly in order. */
static struct lookup *successors;
static uint32_t successor_count, successors_generation; /* The first is a power of two. */

/* The site of an instruction below a caller's site. */
struct recent {
    uint64_t instruction; /* Its address plus `lines_salt`. */
    uint32_t parent, site;
};

enum { RECENT_SIZE = sizeof(struct recent) << RECENT_BITS };

static PER_THREAD struct trail {
    /* One for each of the thread's counted calls, by depth. A walk lists its frames after them. */
    struct anchor *anchors;
    size_t capacity;
    uint32_t generation;
    bool has_anchors;
    void *state; /* The thread state that the anchors are in. */
    struct recent *recent;
    uint32_t latest_site;
} trail;

static void *const NOTHING;
void *const volatile *python_finalizing = &NOTHING;
static bool is_on;

static bool make_room(struct trail *own, size_t count) {
    size_t capacity = own->capacity ?: PAGE / sizeof *own->anchors;
    while (capacity < count)
        capacity *= 2;
    struct anchor *anchors = lazy_pages(capacity * sizeof *anchors);
    if (!anchors)
        return false;
    ledger_note_slow_work();
    if (own->anchors) {
        cpu_copy(anchors, own->anchors, own->capacity * sizeof *anchors);
        KERNEL(munmap, own->anchors, own->capacity * sizeof *anchors);
    }
    own->anchors = anchors;
    own->capacity = capacity;
    return true;
}

static void release_trail(uintptr_t offset) {
    struct trail *own = per_thread_shifted(&trail, offset);
    if (own->anchors)
        KERNEL(munmap, own->anchors, own->capacity * sizeof *own->anchors);
    if (own->recent)
        KERNEL(munmap, own->recent, RECENT_SIZE);
    *own = (struct trail){0};
}

static void forget_successors(void) {
    if (KERNEL(madvise, successors, successor_count * sizeof *successors, MADV_DONTNEED))
        memset(successors, 0, successor_count * sizeof *successors);
}

static __attribute__((noinline)) bool meet_generation(struct trail *own) {
    if (own->recent)
        KERNEL(munmap, own->recent, RECENT_SIZE);
    if (!(own->recent = lazy_pages(RECENT_SIZE)))
        return false;
    if (__atomic_load_n(&successors_generation, __ATOMIC_ACQUIRE) != heap_generation) {
        forget_successors();
        __atomic_store_n(&successors_generation, heap_generation, __ATOMIC_RELEASE);
    }
    own->latest_site = heap_site_root();
    own->generation = heap_generation;
    own->has_anchors = false;
    return true;
}

HOT bool answers(const struct lookup *known, const struct lookup *asked) {
    return !((known->parent ^ asked->parent) | (known->procedure ^ asked->procedure) | (known->line ^ asked->line));
}

static __attribute__((noinline)) uint32_t look_up(struct trail *own, uint32_t caller_site, uintptr_t frame) {
    struct python_line at = line_of_frame(frame);
    if (unlikely(!at.procedure))
        return caller_site;
    struct lookup asked = {caller_site, heap_procedure(at.procedure), at.line, 0};
    struct lookup *expected = likely(own->latest_site < successor_count) ? &successors[own->latest_site] : NULL;
    if (unlikely(!expected || !answers(expected, &asked) || !(asked.site = expected->site))) {
        asked.site = heap_site_child(asked.parent, asked.procedure, asked.line);
        if (expected)
            *expected = asked;
    }
    own->latest_site = asked.site;
    __builtin_prefetch(ledger_row(successors[asked.site & (successor_count - 1)].site), 1);
    return asked.site;
}

HOT uint32_t site_of_frame(struct trail *own, uint32_t caller_site, uintptr_t frame) {
    uint64_t instruction = frame_word(frame, python_layout.at.instr_ptr) + lines_salt;
    struct recent *recent =
        &own->recent[(instruction + ((uint64_t)caller_site << 24)) * HASH_FACTOR >> (64 - RECENT_BITS)];
    if (unlikely(recent->instruction != instruction || recent->parent != caller_site))
        *recent = (struct recent){instruction, caller_site, look_up(own, caller_site, frame)};
    return recent->site;
}

/* 3.11 does not see an adopted call return, and an extension's function has no frame. */
HOT bool has_frame(const struct frame *call) {
    return call->procedure->kind == PYTHON_PROCEDURE && call->mark != call->procedure &&
           !(call->adopted && hooks->marks_by_frame);
}

HOT bool may_be_frame_of(const struct frame *call, uintptr_t frame) {
    const PyObject *code = (PyObject *)(frame_word(frame, python_layout.at.executable) & ~REFERENCE_TAGS);
    return call->mark == (void *)frame || call->mark == code || call->mark == coroutine_mark(code);
}

/* Lists the frames from `frame` down to `last`, from the anchor `first` on. Returns where the list ends, and sets
 * `last` to 0 if it was not met. */
HOT size_t list_frames(struct trail *own, size_t first, uintptr_t frame, uintptr_t *last) {
    for (; frame; frame = frame_word(frame, python_layout.at.previous)) {
        if (!python_frame_has_code(frame))
            continue;
        if (unlikely(first == own->capacity) && !make_room(own, first + 1))
            break;
        own->anchors[first++].frame = frame;
        if (frame == *last)
            return first;
    }
    *last = 0;
    return first;
}

/* `calls` is the thread's stack of counted calls, of which `depth` follow its root. */
static __attribute__((noinline)) uint32_t walk(struct frame *calls, size_t depth) {
    struct trail *own = per_thread(trail);
    if (unlikely(own->generation != heap_generation) && !meet_generation(own))
        return 0;
    size_t kept = own->has_anchors ? depth : 0;
    while (kept && !calls[kept].has_managed_site)
        kept--;
    void *state = kept && own->anchors[kept].frame ? own->state : py.PyGILState_GetThisThreadState();
    uintptr_t top = state && !*python_finalizing ? python_running_frame(state) : 0;
    if (!top || (unlikely(own->capacity <= depth + 1) && !make_room(own, depth + 2)))
        return 0;
    uintptr_t last = kept ? own->anchors[kept].frame : 0;
    size_t end = list_frames(own, depth + 1, top, &last);
    struct anchor *anchors = own->anchors;
    if (!last)
        anchors[kept = 0] = (struct anchor){0, heap_site_root()};
    uint32_t site = anchors[kept].caller_site;
    for (size_t at = end; at-- > depth + 1;) {
        uintptr_t frame = anchors[at].frame;
        for (; kept < depth && !has_frame(&calls[kept + 1]); kept++) {
            anchors[kept + 1] = anchors[kept];
            calls[kept + 1].has_managed_site = true;
        }
        if (kept < depth && frame != last && may_be_frame_of(&calls[kept + 1], frame)) {
            anchors[++kept] = (struct anchor){frame, site};
            calls[kept].has_managed_site = true;
        }
        site = site_of_frame(own, site, frame);
    }
    for (; kept < depth; kept++) {
        anchors[kept + 1] = anchors[kept];
        calls[kept + 1].has_managed_site = true;
    }
    own->state = state;
    /* With no stack of calls, the list has overwritten their anchors. */
    own->has_anchors = calls;
    return end > depth + 1 ? site : 0;
}

uint32_t python_heap_site(const void *caller) {
    (void)caller;
    if (!is_on)
        return 0;
    struct thread *thread = this_thread;
    if (unlikely(!thread->hook_slot || !thread->counting)) /* The ledger holds only a thread whose stack is current. */
        return walk(NULL, 0);
    struct trail *own = per_thread(trail);
    size_t depth = thread->top - thread->base;
    if (likely(thread->top->has_managed_site && own->has_anchors && own->generation == heap_generation)) {
        const struct anchor *anchor = &own->anchors[depth];
        if (likely(anchor->frame && !*python_finalizing && anchor->frame == python_running_frame(own->state)))
            return site_of_frame(own, anchor->caller_site, anchor->frame);
    }
    return walk(thread->base, depth);
}

void python_sites_start(void) {
    python_finalizing = (void **)(python_layout.runtime + python_layout.at.finalizing);
    per_thread_on_reuse(release_trail);
    if (!successors) {
        successor_count = storage_cache_size(MOST_SUCCESSORS * sizeof *successors) / sizeof *successors;
        successors = lazy_pages(successor_count * sizeof *successors);
    }
    __atomic_store_n(&is_on, successors && lines_start(), __ATOMIC_RELEASE);
}

void python_sites_stop(void) {
    is_on = false;
    lines_stop();
    if (successors)
        forget_successors();
}

void python_sites_unmap(void) {
    is_on = false;
    per_thread_visit_all(release_trail);
    lines_unmap();
    if (successors)
        KERNEL(munmap, successors, successor_count * sizeof *successors);
    successors = NULL;
}
