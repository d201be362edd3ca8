/* Frames with names that are made as the job runs. */
#include "agent/calls/requests/named_frames.h"

enum { MOST_MOVED = 64 };

struct procedure *named_frame(enum procedure_kind kind, const char *name, unsigned *room) {
    return procedure_within(room, kind, &(struct procedure_names){"", "", name, "", NULL}, 0, false);
}

struct frame *named_frame_innermost(const struct thread *thread, enum procedure_kind kind) {
    for (struct frame *frame = thread->top; frame != thread->base; frame--)
        if (frame->procedure->kind == kind)
            return frame;
    return NULL;
}

bool named_frame_replace(struct thread *thread, struct frame *frame, struct procedure *other) {
    struct frame moved[MOST_MOVED];
    const void *mark = frame->mark;
    size_t count = thread->top - frame;
    if (count > MOST_MOVED)
        return false;
    for (size_t i = 0; i < count; i++)
        if ((moved[i] = frame[1 + i]).procedure->awaits || moved[i].node->procedure == TASK_PROCEDURE)
            return false;
    clock_end_gap(thread, NULL);
    for (; thread->top != frame; calls_pop(thread)) {
        trace_call(thread, EVENT_YIELD, NULL);
        if (thread->top->watched)
            latency_suspend(thread, thread->top);
    }
    calls_close(thread, EVENT_RETURN);
    if (other && calls_push(thread, other, mark, false))
        trace_call(thread, EVENT_RESUME, NULL);
    for (size_t i = 0; i < count; i++) {
        calls_push_again(thread, moved[i]);
        thread->top->observed = moved[i].observed;
        trace_call(thread, EVENT_RESUME, NULL);
    }
    clock_begin_gap(thread, thread->gaps.on_leaving[COST_OF_NOTHING]);
    return true;
}
