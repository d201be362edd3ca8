/* The hot path: a thread enters or leaves a procedure. Any language's hooks come here. */
#pragma once

#include "agent/calls/latency.h"
#include "agent/calls/nodes.h"
#include "agent/calls/time/clock.h"
#include "agent/events/calls.h"

bool calls_push_slowly(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call);
void calls_pop_tally(struct thread *thread);
/* For a stack that is full. False if there is no memory. */
bool calls_grow_stack(struct thread *thread);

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

/* The stack must have room, and a tally must have been opened. The fields come one by one, because gcc would copy a
 * whole frame through memory. */
HOT void calls_push_frame(struct thread *thread, struct node *node, const void *mark, struct procedure *procedure,
                          uint32_t cell, bool tallied, enum cost_kind kind) {
    struct frame *top = thread->top + 1;
    *top = (struct frame){.node = node,
                          .mark = mark,
                          .procedure = procedure,
                          .cell = cell,
                          .state = tallied * FRAME_TALLIED,
                          .cost_kind = kind};
    thread->top = top;
    thread->record->current = cell;
}

/* A tally must have been closed. */
HOT void calls_pop_frame(struct thread *thread) {
    thread->record->current = (--thread->top)->cell;
}

/* `cell` is from `calls_find`. Fails only if there is no memory for the stack. */
HOT bool calls_push_cell(struct thread *thread, uint32_t cell, struct procedure *procedure, const void *mark,
                         bool is_call) {
    bool tallied = thread->top->tallied;
    struct node *node = at_cell(cell);
    if (unlikely(!cell || thread->top == thread->limit || procedure->is_request) ||
        (tallied && !tally_reopens(thread, (struct tally *)node, is_call)))
        return calls_push_slowly(thread, procedure, mark, is_call);
    node->calls += is_call;
    calls_push_frame(thread, node, mark, procedure, cell, tallied, COST_OF_CALL);
    return true;
}

HOT bool calls_push(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    return calls_push_cell(thread, calls_find(thread, procedure), procedure, mark, is_call);
}

HOT void calls_pop(struct thread *thread) {
    if (thread->top->tallied && !tally_closes(thread))
        calls_pop_tally(thread);
    calls_pop_frame(thread);
}

/* Whether the call that is entering this node, if there is one, is to be timed from its start. */
HOT bool calls_disarm(struct node *node) {
    bool is_armed = node && unlikely(node->readings_due == ARMED);
    if (is_armed)
        node->readings_due = 0;
    return is_armed;
}

HOT bool calls_enter(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call,
                     enum cost_kind kind) {
    uint32_t cell = calls_find(thread, procedure);
    struct node *node = likely(cell) ? at_cell(cell) : NULL;
    bool is_armed = calls_disarm(node);
    clock_end_gap(thread, node);
    if (unlikely(!calls_push_cell(thread, cell, procedure, mark, is_call)))
        return false;
    thread->top->cost_kind = kind;
    if (unlikely(is_armed || (gaps_are_all_timed && !trace_kinds)) && is_call && !procedure->resumable)
        latency_begin(thread);
    clock_begin_gap(thread, thread->gaps.on_entering[kind]);
    trace_call(thread, is_call ? EVENT_CALL : EVENT_RESUME, NULL);
    return true;
}

/* Pops a frame that has ended, at the time of the last charge. */
HOT void calls_close(struct thread *thread, enum event_kind how) {
    trace_call(thread, how, NULL);
    if (thread->top->stamped)
        latency_end(thread);
    calls_pop(thread);
}

/* `exception` names the exception that ends the call, if that is known. */
HOT void calls_leave_by(struct thread *thread, enum event_kind how, const char *exception) {
    const struct frame *top = thread->top;
    clock_end_gap(thread, top[-1].node);
    trace_call(thread, how, exception);
    if (top->stamped)
        latency_end(thread);
    calls_pop(thread);
    clock_begin_gap(thread, thread->gaps.on_leaving[top->cost_kind]);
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
