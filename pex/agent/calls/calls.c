/* Entering and leaving a procedure when its path is new, or when paths are not kept. */
#include "agent/calls/calls.h"

#include <string.h>

#include "agent/calls/requests/requests.h"

#include "agent/calls/tasks/tasks.h"

/* The old stack is left mapped: a hook that a signal handler has jumped out of may yet come back to it. */
bool calls_grow_stack(struct thread *thread) {
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    size_t count = thread->limit - thread->base + 1;
    struct frame *old = thread->base, *fresh = thread_pages(2 * count * sizeof *fresh);
    if (fresh) {
        memcpy(fresh, old, count * sizeof *fresh);
        thread->base = fresh;
        thread->top = fresh + count - 1;
        thread->limit = fresh + 2 * count - 1;
    } else {
        session_report(TROUBLE_NO_MEMORY);
    }
    thread_release(thread, hold);
    clock_exclude(thread, began);
    return fresh;
}

static bool is_on_path(uint32_t path, uint32_t procedure) {
    for (const struct node *node; path; path = node->parent)
        if ((node = at_cell(path))->procedure == procedure)
            return true;
    return false;
}

HOT void open_tally(struct tally *tally, const struct thread_record *record) {
    tally->on_entry = record->totals;
    tally->changes = record->changes;
    tally->active = 1;
}

HOT void close_tally(struct tally *tally, const struct thread_record *record) {
    figures_add(&tally->cumulative, &record->totals, 1);
    figures_add(&tally->cumulative, &tally->on_entry, -1);
}

/* From here down the stack no paths are kept. A fold stands for them all in the tree. */
static void open_fold(struct thread *thread, bool is_call) {
    struct thread_record *record = thread->record;
    struct tally *tally = thread->fold;
    tally->node.parent = nodes_fold(thread);
    record->anchor = thread->top->cell;
    ((struct fold *)at_cell(tally->node.parent))->entries += is_call;
    tally->calls_on_entry = record->tallied_calls;
    open_tally(tally, record);
}

static void close_fold(struct thread *thread) {
    struct thread_record *record = thread->record;
    struct tally *tally = thread->fold;
    struct node *node = at_cell(tally->node.parent);
    struct figures *detail = tally->changes == record->changes ? NULL : nodes_detail_of(thread, node);
    tally->active = 0;
    node->calls += record->tallied_calls - tally->calls_on_entry;
    node->elapsed += record->totals.elapsed - tally->on_entry.elapsed;
    if (detail) {
        figures_add(detail, &record->totals, 1);
        figures_add(detail, &tally->on_entry, -1);
    }
}

static struct tally *enter_tally(struct thread *thread, struct procedure *procedure, bool is_call) {
    struct thread_record *record = thread->record;
    if (thread->top->tallied)
        ((struct tally *)thread->top->node)->calls_made += is_call;
    else
        open_fold(thread, is_call);
    uint32_t cell = nodes_find(thread, 0, procedure->id);
    struct tally *tally = likely(cell) ? at_cell(cell) : nodes_new_tally(thread, procedure->id);
    record->tallied_calls += is_call;
    if (tally->active) {
        tally->active++;
        return tally;
    }
    if (unlikely(tally->anchor != record->anchor)) {
        tally->anchor = record->anchor;
        tally->outermost = !is_on_path(record->anchor, tally->node.procedure);
    }
    open_tally(tally, record);
    return tally;
}

static void count_lost(bool is_call) {
    __atomic_add_fetch(&control.lost_calls, is_call, __ATOMIC_RELAXED);
}

static void push_path_or_tally(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    struct frame *top = thread->top;
    uint32_t cell = 0;
    if (!top->tallied && session.options & KEEP_PATHS && !(cell = nodes_find(thread, top->cell, procedure->id)))
        cell = nodes_new_path(thread, procedure->id);
    struct node *node = cell ? at_cell(cell) : &enter_tally(thread, procedure, is_call)->node;
    node->calls += is_call;
    calls_push_frame(thread, node, mark, procedure, cell_of(node), !cell, COST_OF_CALL);
}

bool calls_push_slowly(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    if (unlikely(thread->top == thread->limit) && !calls_grow_stack(thread)) {
        count_lost(is_call);
        return false;
    }
    if (unlikely(thread->is_unrecorded)) {
        count_lost(is_call);
        *++thread->top = (struct frame){.node = &thread->private_node, .mark = mark, .procedure = procedure};
        return true;
    }
    gaps_unpack(thread);
    if (unlikely(!procedure->published))
        nodes_publish(thread, procedure);
    bool is_request = procedure->is_request && !procedure->awaits; /* A coroutine's request has a frame of its own. */
    if (!is_request || !requests_push_procedure(thread, procedure, mark, is_call))
        push_path_or_tally(thread, procedure, mark, is_call);
    if (is_request && is_call && !procedure->resumable)
        requests_begin_procedure(thread);
    return true;
}

void calls_pop_tally(struct thread *thread) {
    struct thread_record *record = thread->record;
    struct tally *tally = (struct tally *)thread->top->node;
    gaps_unpack(thread);
    if (--tally->active == 0 && tally->outermost)
        close_tally(tally, record);
    if (!thread->top[-1].tallied)
        close_fold(thread);
}

void calls_return_to(struct thread *thread, const struct frame *kept) {
    clock_end_gap(thread, kept->node);
    enum cost_kind kind = kept[1].cost_kind;
    while (thread->top != kept)
        calls_close(thread, EVENT_RETURN);
    clock_begin_gap(thread, thread->gaps.on_leaving[kind]);
}

void calls_adopt(struct thread *thread, struct procedure *procedure, const void *mark) {
    if (calls_want(thread, procedure) && calls_push(thread, procedure, mark, false)) {
        thread->top->adopted = true;
        thread->top->cost_kind = COST_OF_NOTHING;
        latency_ignore(thread);
    }
}

void calls_push_again(struct thread *thread, struct frame frame) {
    if ((frame.procedure != &link_procedure || tasks_can_link(thread)) &&
        calls_push(thread, frame.procedure, frame.mark, false)) {
        thread->top->adopted = frame.adopted;
        thread->top->origin = frame.origin;
        thread->top->exit = frame.exit;
        thread->top->return_bits = frame.return_bits;
        thread->top->cost_kind = COST_OF_NOTHING;
        latency_ignore(thread);
    }
}

void calls_unwind(struct thread *thread) {
    thread->unlinked_task.depth = 0;
    while (thread->top != thread->base) {
        if (thread->top->watched)
            latency_suspend(thread, thread->top);
        calls_pop(thread);
    }
}
