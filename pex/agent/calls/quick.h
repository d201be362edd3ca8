/* The usual entry and exit of a managed procedure. Each does what calls.h would, or changes nothing and returns false.
 *
 * Their usual way calls no function, so a hook that tries them first saves few registers. To keep it so, a hook is
 * compiled once for each route, as a function of its own. */
#pragma once

#include "agent/calls/calls.h"

enum route {
    BY_PATH,  /* The event reads no clock, and the top of the stack is a path. */
    BY_TALLY, /* The same for a tally. */
    BY_TRACE, /* The event is timed and written to a trace, and the top of the stack is a path. */
    NO_QUICK_ROUTE
};

/* `watched` has FRAME_WATCHED and FRAME_OBSERVED if the event ends the frame on top, and otherwise 0. */
HOT enum route quick_route(const struct thread *thread, uint8_t watched) {
    if (unlikely(!thread_is_current(thread)))
        return NO_QUICK_ROUTE;
    if (gaps_in_window(thread))
        return likely(!(thread->top->state & (FRAME_TALLIED | watched))) ? BY_PATH
               : thread->top->state & watched                            ? NO_QUICK_ROUTE
                                                                         : BY_TALLY;
    return gaps_are_all_timed && session.options & USE_CYCLE_COUNTER &&
                   !(thread->top->state & (FRAME_TALLIED | watched))
               ? BY_TRACE
               : NO_QUICK_ROUTE;
}

/* As `clock_end_gap`, unless that would have to do more than charge a short gap of a trace. */
HOT bool quick_end_gap(struct thread *thread, enum route route, const struct node *next) {
    if (route != BY_TRACE)
        return likely(!next->readings_due);
    uint64_t now = cpu_cycles();
    struct thread_record *record = thread->record;
    int64_t gap = now - record->last;
    if (unlikely(gap > short_gap) || unlikely(now > thread->due))
        return false;
    record->last = now;
    thread->top->node->elapsed += gap;
    record->totals.elapsed += gap;
    return true;
}

HOT void quick_begin_gap(struct thread *thread, enum route route, uint64_t gap) {
    if (route == BY_TRACE)
        clock_refund(thread, gaps_cost_of(gap));
    else
        gaps_begin(thread, thread->top->node, gap);
}

HOT void quick_trace(struct thread *thread, enum route route, enum event_kind kind, bool is_unpaired) {
    if (route == BY_TRACE && likely(trace_kinds & BIT(kind)) &&
        unlikely(!trace_call_quickly(kind, thread->top->cell, is_unpaired, thread->record->last)))
        trace_call_slowly(thread, kind, NULL);
}

HOT bool quick_enter(struct thread *thread, enum route route, struct procedure *procedure, const void *mark,
                     bool is_call, enum cost_kind kind) {
    bool tallied = route == BY_TALLY;
    uint32_t cell = nodes_find(thread, tallied ? 0 : thread->top->cell, procedure->quick_id);
    struct node *node = at_cell(cell); /* Only a call that is wanted has a node. */
    if (unlikely(!cell) || unlikely(thread->top == thread->limit) || !quick_end_gap(thread, route, node) ||
        (tallied && !tally_reopens(thread, (struct tally *)node, is_call)))
        return false;
    node->calls += is_call;
    calls_push_frame(thread, node, mark, procedure, cell, tallied, kind);
    quick_begin_gap(thread, route, thread->gaps.on_entering[kind]);
    quick_trace(thread, route, is_call ? EVENT_CALL : EVENT_RESUME, false);
    return true;
}

HOT bool quick_leave(struct thread *thread, enum route route, const void *mark, enum event_kind how) {
    const struct frame *top = thread->top;
    if (unlikely(top->mark != mark) || !quick_end_gap(thread, route, top[-1].node) ||
        (route == BY_TALLY && !tally_closes(thread)))
        return false;
    quick_trace(thread, route, how, top->adopted);
    calls_pop_frame(thread);
    quick_begin_gap(thread, route, thread->gaps.on_leaving[top->cost_kind]);
    return true;
}

#define UNWRAPPED(...) __VA_ARGS__

/* Defines `NAME_by_route`, which returns what `NAME_by(thread, route, ...)` does, or with no route `NAME_fully(...)`.
 * The last arguments name the parameters again. */
#define QUICK_ROUTES(type, name, is_leaving, parameters, ...)                                                          \
    static __attribute__((noinline)) type name##_by_tally(UNWRAPPED parameters, struct thread *thread) {               \
        return name##_by(thread, BY_TALLY, __VA_ARGS__);                                                               \
    }                                                                                                                  \
    static __attribute__((noinline)) type name##_by_trace(UNWRAPPED parameters, struct thread *thread) {               \
        return name##_by(thread, BY_TRACE, __VA_ARGS__);                                                               \
    }                                                                                                                  \
    HOT type name##_by_route parameters {                                                                              \
        struct thread *thread = this_thread;                                                                           \
        enum route route = quick_route(thread, (is_leaving) ? FRAME_WATCHED | FRAME_OBSERVED : 0);                     \
        return likely(route == BY_PATH) ? name##_by(thread, BY_PATH, __VA_ARGS__)                                      \
               : route == BY_TALLY      ? name##_by_tally(__VA_ARGS__, thread)                                         \
               : route == BY_TRACE      ? name##_by_trace(__VA_ARGS__, thread)                                         \
                                        : name##_fully(__VA_ARGS__);                                                        \
    }
