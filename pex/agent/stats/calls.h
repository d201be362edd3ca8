/* The hot path: a thread enters or leaves a procedure. Any language's hooks come here. */
#pragma once

#include "stats/clock.h"
#include "stats/nodes.h"

bool calls_push_slowly(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call);
void calls_pop_tally(struct thread *thread);

/* Whether a call of this procedure is counted, given what is on the stack. */
HOT bool calls_want(const struct thread *thread, const struct procedure *procedure) {
    return likely(procedure->selected) && (likely(procedure->opens) || thread->top != thread->base);
}

/* Fails only if there is no memory for the stack. */
HOT bool calls_push(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    struct frame *top = thread->top;
    uint32_t cell = top->tallied ? 0 : nodes_find(thread, top->cell, procedure->id);
    if (unlikely(!cell || top == thread->limit))
        return calls_push_slowly(thread, procedure, mark, is_call);
    struct node *node = at_cell(cell);
    node->calls += is_call;
    top[1] = (struct frame){.node = node, .mark = mark, .procedure = procedure, .cell = cell};
    thread->top = top + 1;
    thread->record->current = cell;
    return true;
}

HOT void calls_pop(struct thread *thread) {
    if (thread->top->tallied)
        calls_pop_tally(thread);
    thread->record->current = (--thread->top)->cell;
}

HOT bool calls_enter(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call,
                     enum cost_kind kind) {
    clock_charge(thread, thread->pace.costs[kind].caller);
    if (unlikely(!calls_push(thread, procedure, mark, is_call)))
        return false;
    thread->top->cost_kind = kind;
    return true;
}

HOT void calls_leave(struct thread *thread) {
    clock_charge(thread, thread->pace.costs[thread->top->cost_kind].callee);
    calls_pop(thread);
}

/* Pushes a frame that is already running. It gets time from now on, and no call. */
void calls_adopt(struct thread *thread, struct procedure *procedure, const void *mark);
/* Pushes a frame that was on a stack before. */
void calls_push_again(struct thread *thread, struct frame frame);
/* Empties the stack. */
void calls_unwind(struct thread *thread);
