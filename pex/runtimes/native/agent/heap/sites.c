/* Finding the heap site of a native allocation.
 *
 * The stack is unwound, so frames with no hooks are on the path too. The hooks know the functions that have left it by
 * a tail call, and spare most of the work. A running frame's callers cannot change, so their site is kept for it, and a
 * walk ends at the first frame that an earlier one has passed. And where a walk has found nothing between two hooked
 * frames, that *link* is remembered, and needs no unwinding again. */
#include "runtimes/native/agent/heap/sites.h"

#include "abi/plan.h"
#include "agent/heap/resident/waiters.h"
#include "agent/heap/sites.h"
#include "agent/loader/unwind.h"
#include "arch/gate.h"
#include "runtimes/native/agent/heap/images.h"

enum { DEEPEST_WALK = 256, KEPT_SITES = 256, LINK_BITS = 9, MOST_STEPS = 40 * DEEPEST_WALK };
/* A hooked frame that is further than this from the next has no link to it. */
enum { LARGEST_FRAME = 4 * PAGE, DISTANCE_SHIFT = 48 };

struct scratch {
    uint64_t generation; /* Of the sites and the images that the next two refer to. */
    struct link {
        uintptr_t call; /* See `call_between`. */
        uint32_t parent, site;
    } links[1 << LINK_BITS];
    /* By a hooked frame's depth: the site of its callers. */
    struct kept {
        const void *returns_to;
        uint32_t site, depth;
    } kept[KEPT_SITES];
    uintptr_t calls_on_one_stack[1 << LINK_BITS]; /* A walk has led through each of these to the hooked caller. */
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
        *hooked;           /* The hooks' innermost frame that has not been passed. It is `base` if none is left. */
    struct frame *callee;  /* For the next frame that is passed. */
    struct frame *reached; /* The one whose kept site has ended the walk, or NULL. */
    bool has_skipped;      /* It may have gone on in another stack. */
};

static void unmap_scratch(uintptr_t thread_offset) {
    struct scratch **scratch = per_thread_shifted(&own_scratch, thread_offset);
    if (*scratch)
        KERNEL(munmap, *scratch, sizeof **scratch);
    *scratch = NULL;
}

HOT uint64_t present_generation(void) {
    return (uint64_t)heap_images_generation << 32 | heap_generation;
}

static struct scratch *fresh_scratch(void) {
    struct scratch **own = per_thread(own_scratch), *scratch = *own;
    if (scratch && scratch->generation == present_generation())
        return scratch;
    per_thread_on_reuse(unmap_scratch);
    unmap_scratch(per_thread_offset);
    if ((scratch = ledger_pages(sizeof *scratch)))
        scratch->generation = present_generation();
    return *own = scratch;
}

void native_heap_sites_unmap(void) {
    per_thread_visit_all(unmap_scratch);
    heap_images_forget();
}

HOT const void *return_address_of(const struct frame *frame) {
    return *(void *const *)frame->mark;
}

HOT void keep_site(struct scratch *scratch, struct frame *frame, const struct frame *base, uint32_t site) {
    size_t depth = frame - base;
    scratch->kept[depth % KEPT_SITES] = (struct kept){return_address_of(frame), site, depth};
    frame->has_native_site = true;
}

/* 0 if there is none. */
HOT uint32_t kept_site(const struct scratch *scratch, const struct frame *frame, const struct frame *base) {
    size_t depth = frame - base;
    const struct kept *kept = &scratch->kept[depth % KEPT_SITES];
    return frame->has_native_site && kept->depth == depth && kept->returns_to == return_address_of(frame) ? kept->site
                                                                                                          : 0;
}

/* What tells one call of a hooked frame from its others: the return address, and the frame's size. Any frame in between
 * would add to that. A tail call has only its procedure. */
HOT uintptr_t call_between(const struct frame *caller, const void *slot, const void *return_address) {
    uintptr_t distance = (uintptr_t)caller->mark - (uintptr_t)slot;
    return distance ? (uintptr_t)return_address ^ distance << DISTANCE_SHIFT : (uintptr_t)caller->procedure;
}

HOT struct link *link_for(struct scratch *scratch, uint32_t parent, uintptr_t call) {
    return &scratch->links[((call * HASH_FACTOR >> (64 - LINK_BITS)) + parent) % COUNT_OF(scratch->links)];
}

/* 0 if the link is not known. */
HOT uint32_t follow_link(struct scratch *scratch, uint32_t parent, uintptr_t call) {
    const struct link *link = link_for(scratch, parent, call);
    return likely(link->call == call && link->parent == parent) ? link->site : 0;
}

HOT uintptr_t *place_of_call(struct scratch *scratch, uintptr_t call) {
    return &scratch->calls_on_one_stack[call * HASH_FACTOR >> (64 - LINK_BITS)];
}

HOT void note_call(const struct walk *walk, uintptr_t call) {
    if (!walk->has_skipped)
        *place_of_call(walk->scratch, call) = call;
}

HOT bool is_in_same_page(const void *one, const void *other) {
    return ((uintptr_t)one ^ (uintptr_t)other) < PAGE;
}

/* Whether the frame can be read. The hooks may still have it from a coroutine whose stack has been unmapped. */
HOT bool is_within_reach(struct scratch *scratch, const struct frame *caller, const void *slot,
                         const void *return_address) {
    if (likely(is_in_same_page(caller->mark, slot)))
        return true;
    uintptr_t call = call_between(caller, slot, return_address);
    return (uintptr_t)caller->mark - (uintptr_t)slot < LARGEST_FRAME && *place_of_call(scratch, call) == call;
}

/* False for an import, and for an allocator's function. */
HOT bool has_entry(const struct frame *frame) {
    return frame->origin != FROM_IMPORT && frame->procedure->entry;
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
    bool may_have_jumped = gate_is_stub(return_address_of(frame)) || frame->exit == EXIT_MAY_JUMP;
    if (has_entry(frame) && may_have_jumped)
        pass(walk, frame->procedure->entry | HEAP_TAIL_CALL);
}

/* Whether the hooked function has jumped on to code with no hooks, in which the thread is at `address`. */
HOT bool has_jumped_out(const struct frame *frame, uintptr_t address) {
    if (!has_entry(frame))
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
    uint32_t site = kept_site(walk->scratch, callee, walk->base);
    if (site) {
        walk->reached = callee;
        return site;
    }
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

/* Makes room by leaving out rounds of a recursion, from the outer half of the frames. False if there is none. */
static __attribute__((noinline)) bool drop_recursion(struct walk *walk) {
    struct passed *half = walk->scratch->passed + DEEPEST_WALK / 2;
    for (struct passed *outer = walk->next - 1; outer > half; outer--)
        for (struct passed *inner = half; inner < outer; inner++)
            if (inner->address == outer->address) {
                while (++outer < walk->next)
                    *++inner = *(volatile struct passed *)outer; /* Not memmove, which uses vector registers. */
                walk->next = inner + 1;
                return true;
            }
    return false;
}

/* Returns the site that lies above the frames which it has passed. `inner` is an address in what `frame` has called. */
HOT uint32_t walk_up(struct walk *walk, struct unwind_frame frame, uintptr_t inner) {
    for (int steps = 0; steps < MOST_STEPS && (has_room(walk) || drop_recursion(walk)); steps++) {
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
        walk->has_skipped |= outcome == UNWIND_FAILED;
    }
    return heap_site_child(heap_site_root(), FOLDED_PROCEDURE, 0);
}

HOT uint32_t site_of_call(uint32_t parent, uintptr_t address) {
    const struct heap_image *image = heap_image_at(address & ~HEAP_TAIL_CALL);
    return heap_site_child(parent, heap_procedure(image->procedure), image->size ? address - image->bias : 0);
}

/* The frame pointer of the caller is not known, so the walk may miss frames with no hooks, and no site is kept. */
uint32_t native_heap_site_of_callers(const struct frame *frame) {
    uintptr_t slot = (uintptr_t)frame->mark;
    struct scratch *scratch = frame->origin != FROM_MANAGED ? fresh_scratch() : NULL;
    if (!scratch || !kernel_can_read_page(slot))
        return 0;
    uintptr_t address = (uintptr_t)gate_true_address(return_address_of(frame));
    if (frame->exit == EXIT_BY_STUB ? !gate_is_stub(return_address_of(frame)) : address % 1024 != frame->return_bits)
        return 0;
    struct walk walk = {
        .scratch = scratch, .next = scratch->passed, .base = this_thread->base, .hooked = (struct frame *)frame};
    uint32_t site =
        walk_up(&walk, (struct unwind_frame){address - 1, slot - RETURN_ADDRESS_OFFSET, 0}, frame->procedure->entry);
    if (ledger_row(site)->procedure == FOLDED_PROCEDURE)
        return 0;
    while (walk.next-- != scratch->passed)
        site = site_of_call(site, walk.next->address);
    return site;
}

static uint32_t package_of(const void *address) {
    return heap_image_at((uintptr_t)gate_true_address(address))->package;
}

/* `last_call` is the call from the top frame to the allocator, and `way_in` that to `native_heap_site`. */
static __attribute__((noinline)) uint32_t unwind_to_site(const void *caller, uintptr_t last_call, uintptr_t way_in) {
    /* A library's own threads work for the managed code that is waiting for it. */
    uint32_t site = caller && !this_thread->counting ? waiter_site_beside(caller, package_of) : 0;
    if (site)
        return site;
    struct scratch *scratch = fresh_scratch();
    if (unlikely(!scratch))
        return 0;
    const struct thread *thread = this_thread;
    struct frame *top = thread->counting ? thread->top : thread->base;
    struct walk walk = {scratch, scratch->passed, thread->base, top, NULL, NULL, false};
    site = walk_up(&walk, unwind_here(), (uintptr_t)native_heap_site);
    if (way_in && walk.reached == top)
        note_call(&walk, way_in);
    /* `site` is the one that is kept for `outer`, if that is not NULL. */
    for (const struct frame *outer = walk.reached; walk.next-- != scratch->passed; outer = walk.next->callee) {
        uintptr_t address = walk.next->address, call = 0;
        uint32_t parent = site;
        site = site_of_call(parent, address);
        struct frame *callee = walk.next->callee;
        if (callee)
            keep_site(scratch, callee, walk.base, site);
        if (way_in && callee == top)
            note_call(&walk, way_in);
        if (callee && outer == callee - 1) {
            call = call_between(outer, callee->mark, return_address_of(callee));
            if (!is_in_same_page(outer->mark, callee->mark))
                note_call(&walk, call);
        } else if (outer && outer == top && walk.next == scratch->passed &&
                   (address & HEAP_TAIL_CALL || address + 1 == (uintptr_t)gate_true_address(caller))) {
            call = last_call;
        }
        if (call)
            *link_for(scratch, parent, call) = (struct link){call, parent, site};
    }
    return site;
}

/* The site of the callers of the top frame, or 0 unless the links lead there. */
HOT uint32_t follow_links(struct scratch *scratch, struct frame *top, const struct frame *base) {
    struct frame *frame = top;
    for (; !frame->has_native_site; frame--)
        if (unlikely(frame - 1 == base || frame[-1].origin == FROM_MANAGED ||
                     !is_within_reach(scratch, frame - 1, frame->mark, return_address_of(frame))))
            return 0;
    uint32_t site = kept_site(scratch, frame, base);
    while (frame != top && likely(site)) {
        site = follow_link(scratch, site, call_between(frame, frame[1].mark, return_address_of(frame + 1)));
        keep_site(scratch, ++frame, base, site);
    }
    return site;
}

uint32_t native_heap_site(const void *caller) {
    struct scratch *scratch = *per_thread_peek(own_scratch);
    const struct thread *thread = this_thread;
    struct frame *top = thread->top;
    const void *here = __builtin_dwarf_cfa();
    if (unlikely(!scratch || scratch->generation != present_generation() || !thread->counting || top == thread->base ||
                 top->origin == FROM_MANAGED || !caller))
        return unwind_to_site(caller, 0, 0);
    if (unlikely(!is_within_reach(scratch, top, here, caller)))
        return unwind_to_site(caller, 0, call_between(top, here, caller));
    uint32_t site = follow_links(scratch, top, thread->base);
    bool shares_return = return_address_of(top) == caller;
    if (likely(site && shares_return && !has_entry(top)))
        return site;
    uintptr_t call = call_between(top, shares_return ? top->mark : here, caller);
    return (site ? follow_link(scratch, site, call) : 0) ?: unwind_to_site(caller, call, 0);
}
