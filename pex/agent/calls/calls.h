/* The hot path: a thread enters or leaves a procedure. Any language's hooks come here. */
#pragma once

#include "agent/calls/clock.h"
#include "agent/calls/nodes.h"
#include "agent/events/calls.h"

bool calls_push_slowly(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call);
void calls_pop_tally(struct thread *thread);

/* Whether a call of this procedure is counted, given what is on the stack. */
HOT bool calls_want(const struct thread *thread, const struct procedure *procedure) {
    return likely(procedure->selected) && (likely(procedure->opens) || thread->top != thread->base);
}

/* The usual call in a flat collection: the tally exists, and only time has passed since it was last open. There is no
 * branch on recursion, so that every call costs what calibration found. */
HOT bool tally_reopens(struct thread *thread, struct tally *tally, bool is_call) {
    struct thread_record *record = thread->record;
    if (unlikely(tally->anchor != record->anchor || (!tally->active & (tally->changes != record->changes))))
        return false;
    tally->on_entry.elapsed += (gaps_elapsed(thread) - tally->on_entry.elapsed) & -(int64_t)!tally->active;
    tally->active++;
    ((struct tally *)thread->top->node)->calls_made += is_call;
    record->tallied_calls += is_call;
    return true;
}

/* For the tally on top. */
HOT bool tally_closes(const struct thread *thread) {
    struct tally *tally = (struct tally *)thread->top->node;
    bool closes = (tally->active == 1) & (tally->outermost != 0);
    if (unlikely(!thread->top[-1].tallied || closes & (tally->changes != thread->record->changes)))
        return false;
    tally->cumulative.elapsed += (gaps_elapsed(thread) - tally->on_entry.elapsed) & -(int64_t)closes;
    tally->active--;
    return true;
}

/* The cell of the path or tally that a call of the procedure would enter, or 0 if there is none yet. */
HOT uint32_t calls_find(const struct thread *thread, const struct procedure *procedure) {
    return nodes_find(thread, thread->top->tallied ? 0 : thread->top->cell, procedure->id);
}

/* `cell` is from `calls_find`. Fails only if there is no memory for the stack. */
HOT bool calls_push_cell(struct thread *thread, uint32_t cell, struct procedure *procedure, const void *mark,
                         bool is_call) {
    struct frame *top = thread->top;
    bool tallied = top->tallied;
    struct node *node = at_cell(cell);
    if (unlikely(!cell || top == thread->limit) || (tallied && !tally_reopens(thread, (struct tally *)node, is_call)))
        return calls_push_slowly(thread, procedure, mark, is_call);
    node->calls += is_call;
    top[1] = (struct frame){.node = node, .mark = mark, .procedure = procedure, .cell = cell, .tallied = tallied};
    thread->top = top + 1;
    thread->record->current = cell;
    return true;
}

HOT bool calls_push(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    return calls_push_cell(thread, calls_find(thread, procedure), procedure, mark, is_call);
}

HOT void calls_pop(struct thread *thread) {
    struct frame *top = thread->top;
    if (top->tallied && !tally_closes(thread))
        calls_pop_tally(thread);
    thread->top = top - 1;
    thread->record->current = top[-1].cell;
}

HOT bool calls_enter(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call,
                     enum cost_kind kind) {
    uint32_t cell = calls_find(thread, procedure);
    clock_end_gap(thread, likely(cell) ? at_cell(cell) : NULL);
    if (unlikely(!calls_push_cell(thread, cell, procedure, mark, is_call)))
        return false;
    thread->top->cost_kind = kind;
    clock_begin_gap(thread, thread->gaps.on_entering[kind]);
    trace_call(thread, is_call ? EVENT_CALL : EVENT_RESUME, NULL);
    return true;
}

/* Pops a frame that has ended, at the time of the last charge. */
HOT void calls_close(struct thread *thread, enum event_kind how) {
    trace_call(thread, how, NULL);
    calls_pop(thread);
}

/* `exception` names the exception that ends the call, if that is known. */
HOT void calls_leave_by(struct thread *thread, enum event_kind how, const char *exception) {
    const struct frame *top = thread->top;
    clock_end_gap(thread, top[-1].node);
    trace_call(thread, how, exception);
    calls_pop(thread);
    clock_begin_gap(thread, thread->gaps.on_leaving[top->cost_kind]);
}

HOT bool calls_may_go_quickly(const struct thread *thread) {
    return gaps_in_window(thread) && likely(thread_is_current(thread));
}

/* If that holds, the next two functions take the usual event, which reads no clock and writes no trace, or else change
 * nothing and return false. They call nothing, so a hook that tries them first need save no registers. */
HOT bool calls_enter_quickly(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call,
                             enum cost_kind kind) {
    struct frame *top = thread->top;
    bool tallied = top->tallied;
    uint32_t cell = calls_find(thread, procedure); /* Only a call that is wanted has a node. */
    struct node *node = at_cell(cell);
    if (unlikely(!cell || top == thread->limit || node->readings_due) ||
        (unlikely(tallied) && !tally_reopens(thread, (struct tally *)node, is_call)))
        return false;
    node->calls += is_call;
    top[1] = (struct frame){
        .node = node, .mark = mark, .procedure = procedure, .cell = cell, .tallied = tallied, .cost_kind = kind};
    thread->top = top + 1;
    thread->record->current = cell;
    gaps_begin(thread, node, thread->gaps.on_entering[kind]);
    return true;
}

HOT bool calls_leave_quickly(struct thread *thread, const void *mark) {
    struct frame *top = thread->top;
    if (unlikely(top->mark != mark || top[-1].node->readings_due) || (unlikely(top->tallied) && !tally_closes(thread)))
        return false;
    thread->top = top - 1;
    thread->record->current = top[-1].cell;
    gaps_begin(thread, top[-1].node, thread->gaps.on_leaving[top->cost_kind]);
    return true;
}

/* Leaves all the frames above `kept` in one event. */
void calls_return_to(struct thread *thread, const struct frame *kept);

HOT void calls_leave(struct thread *thread) {
    calls_leave_by(thread, EVENT_RETURN, NULL);
}

/* Pushes a frame that is already running. The frame gets time from now on, and no call. */
void calls_adopt(struct thread *thread, struct procedure *procedure, const void *mark);
/* Pushes a frame that was on a stack before. */
void calls_push_again(struct thread *thread, struct frame frame);
/* Empties the stack. */
void calls_unwind(struct thread *thread);
