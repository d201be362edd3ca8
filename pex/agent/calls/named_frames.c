/* Frames with names that are made as the job runs. */
#include "agent/calls/named_frames.h"

struct procedure *named_frame(enum procedure_kind kind, const char *name, unsigned *room) {
    return procedure_within(room, kind, &(struct procedure_names){"", "", name, "", NULL}, 0, false);
}

bool named_frame_enter(struct thread *thread, struct procedure *procedure, const void *mark) {
    return calls_want(thread, procedure) && calls_enter(thread, procedure, mark, true, COST_OF_NOTHING);
}

void named_frame_leave(struct thread *thread, const void *mark) {
    const struct frame *frame = thread->top;
    while (frame != thread->base && frame->mark != mark)
        frame--;
    if (frame != thread->base)
        calls_return_to(thread, frame - 1);
}

struct frame *named_frame_innermost(const struct thread *thread, enum procedure_kind kind) {
    for (struct frame *frame = thread->top; frame != thread->base; frame--)
        if (frame->procedure->kind == kind)
            return frame;
    return NULL;
}
