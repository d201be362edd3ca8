/* Finding the heap site of a native allocation.
 *
 * The stack is unwound, so frames with no hooks are on the path too. The hooks add two things. A running frame's
 * callers cannot change, so their site is kept for it, and a walk ends at the first frame that an earlier one has
 * passed. And they know the functions that have left the stack by a tail call. */
#include "runtimes/native/agent/heap/sites.h"

#include "abi/plan.h"
#include "agent/heap/sites.h"
#include "agent/loader/unwind.h"
#include "arch/gate.h"
#include "runtimes/native/agent/heap/images.h"

enum { DEEPEST_WALK = 256, KEPT_SITES = 256, MOST_STEPS = 4 * DEEPEST_WALK };

struct scratch {
    /* By a hooked frame's depth: the site of its callers. */
    struct kept {
        const void *returns_to;
        uint32_t site, stamp;
    } kept[KEPT_SITES];
    /* The frames that the present walk has passed, innermost first. */
    struct passed {
        uintptr_t address;    /* With HEAP_TAIL_CALL, a function's entry. */
        struct frame *callee; /* The hooked frame that its site is to be kept for, or NULL. */
    } passed[DEEPEST_WALK];
};

static PER_THREAD struct scratch *own_scratch;

struct walk {
    struct scratch *scratch;
    struct passed *next;
    struct frame *base,
        *hooked;          /* The hooks' innermost frame that has not been passed. It is `base` if none is left. */
    struct frame *callee; /* For the next frame that is passed. */
};

static void unmap_scratch(uintptr_t thread_offset) {
    struct scratch **scratch = per_thread_shifted(&own_scratch, thread_offset);
    if (*scratch)
        KERNEL(munmap, *scratch, sizeof **scratch);
    *scratch = NULL;
}

static __attribute__((noinline)) struct scratch *map_scratch(void) {
    per_thread_on_reuse(unmap_scratch);
    return *per_thread(own_scratch) = ledger_pages(sizeof *own_scratch);
}

void native_heap_sites_unmap(void) {
    per_thread_visit_all(unmap_scratch);
    heap_images_forget();
}

HOT struct kept *kept_for(const struct walk *walk, const struct frame *frame) {
    return &walk->scratch->kept[(size_t)(frame - walk->base) % KEPT_SITES];
}

HOT uint32_t stamp_of(const struct walk *walk, const struct frame *frame) {
    return heap_generation * (uint32_t)HASH_FACTOR + (frame - walk->base);
}

HOT bool has_room(const struct walk *walk) {
    return walk->next < walk->scratch->passed + DEEPEST_WALK;
}

HOT void pass(struct walk *walk, uintptr_t address) {
    if (likely(has_room(walk)))
        *walk->next++ = (struct passed){address, walk->callee};
    walk->callee = NULL;
}

/* A frame with no return stub can end unseen, so it is taken for a tail caller only if its code has such a jump. */
HOT void pass_tail_caller(struct walk *walk, const struct frame *frame) {
    bool may_have_jumped = gate_is_stub(*(void *const *)frame->mark) || frame->exit == EXIT_MAY_JUMP;
    if (frame->origin != FROM_IMPORT && frame->procedure->entry && may_have_jumped)
        pass(walk, frame->procedure->entry | HEAP_TAIL_CALL);
}

/* Whether the hooked function has jumped on to code with no hooks, in which the thread is at `address`. */
HOT bool has_jumped_out(const struct frame *frame, uintptr_t address) {
    if (frame->origin == FROM_IMPORT || !frame->procedure->entry)
        return false;
    const struct heap_image *image = heap_image_at(frame->procedure->entry);
    return address - image->start >= image->size;
}

/* Passes the hooked frames that return to `caller`, the innermost of which is at `address`. Returns the site that is
 * kept for that one, or 0. */
HOT uint32_t pass_callees(struct walk *walk, const struct unwind_frame *caller, uintptr_t address) {
    const void *slot = (void *)(caller->sp + RETURN_ADDRESS_OFFSET);
    while (walk->hooked != walk->base && (walk->hooked->mark < slot || walk->hooked->origin == FROM_MANAGED))
        walk->hooked--;
    struct frame *callee = walk->hooked;
    if (callee == walk->base || callee->mark != slot)
        return 0;
    if (has_jumped_out(callee, address))
        pass_tail_caller(walk, callee);
    struct kept *kept = kept_for(walk, callee);
    if (callee->has_native_site && kept->returns_to == *(void *const *)slot && kept->stamp == stamp_of(walk, callee))
        return kept->site;
    walk->callee = callee;
    while (--walk->hooked != walk->base && walk->hooked->mark == slot)
        pass_tail_caller(walk, walk->hooked);
    return 0;
}

/* Where code has no unwind tables, the walk goes on from the next hooked frame's return address. */
static __attribute__((noinline)) bool skip_to_hooked_caller(const struct frame *hooked, const struct frame *base,
                                                            struct unwind_frame *frame) {
    while (hooked != base && ((uintptr_t)hooked->mark < frame->sp || hooked->origin == FROM_MANAGED))
        hooked--;
    uintptr_t slot = hooked != base ? (uintptr_t)hooked->mark : 0;
    if (!slot || (slot / PAGE != frame->sp / PAGE && !kernel_can_read_page(slot)) || !gate_is_stub(*(void **)slot))
        return false;
    *frame = (struct unwind_frame){(uintptr_t)gate_true_address(*(void **)slot) - 1, slot - RETURN_ADDRESS_OFFSET, 0};
    return true;
}

/* Returns the site that lies above the frames which it has passed. */
HOT uint32_t walk_up(struct walk *walk, struct unwind_frame frame) {
    uintptr_t inner = (uintptr_t)native_heap_site;
    for (int steps = 0; steps < MOST_STEPS && has_room(walk); steps++) {
        uint32_t site = pass_callees(walk, &frame, inner);
        if (site)
            return site;
        if (!is_in_agent((void *)(inner = frame.address)))
            pass(walk, frame.address);
        enum unwind_outcome outcome = unwind_step(&frame);
        if (outcome == UNWIND_OUTERMOST)
            return heap_site_root();
        if (outcome == UNWIND_FAILED && !skip_to_hooked_caller(walk->hooked, walk->base, &frame))
            break;
    }
    return heap_site_child(heap_site_root(), FOLDED_PROCEDURE, 0);
}

uint32_t native_heap_site(const void *caller) {
    (void)caller;
    struct scratch *scratch = *per_thread_peek(own_scratch) ?: map_scratch();
    if (unlikely(!scratch))
        return 0;
    const struct thread *thread = this_thread;
    struct walk walk = {scratch, scratch->passed, thread->base, thread->counting ? thread->top : thread->base, NULL};
    uint32_t site = walk_up(&walk, unwind_here());
    while (walk.next-- != scratch->passed) {
        uintptr_t address = walk.next->address;
        const struct heap_image *image = heap_image_at(address & ~HEAP_TAIL_CALL);
        site = heap_site_child(site, heap_procedure(image->procedure), image->size ? address - image->bias : 0);
        struct frame *callee = walk.next->callee;
        if (callee) {
            callee->has_native_site = true;
            *kept_for(&walk, callee) = (struct kept){*(void *const *)callee->mark, site, stamp_of(&walk, callee)};
        }
    }
    return site;
}
