/* The events of calls, when they take more than a word or a new block. */
#include "agent/events/calls.h"

#include "agent/calls/time/clock.h"

static LARGE struct block scratch;
static LARGE struct own before_rehearsal;

static void add_call(struct thread *thread, enum event_kind kind, const char *object, uint64_t address) {
    struct own *own = per_thread(own_state);
    if (unlikely(!own)) {
        own_lose(kind);
        return;
    }
    if (unlikely(own->is_calibrating)) {
        own->generation = trace_generation;
        own->writer = (struct writer){.block = &scratch, .room = BLOCK_WORDS, .last = ticks()};
        return;
    }
    struct event event = {.kind = kind, .is_unpaired = thread->top->adopted, .object = object, .address = address};
    /* The excuse may ask the kernel, which is too dear for each of millions of lost or folded calls. */
    bool takes_block = !own->writer.failures && (uint32_t)own->writer.filled >= own->writer.room;
    uint64_t began = takes_block ? ticks() : 0;
    own_add(thread, &event, thread->top, thread->record->last);
    if (takes_block)
        clock_exclude(thread, began);
}

void trace_call_slowly(struct thread *thread, enum event_kind kind, const char *object) {
    add_call(thread, kind, object, 0);
}

void trace_pause(struct thread *thread, enum event_kind kind, uint64_t pause) {
    if (trace_kinds & BIT(kind))
        add_call(thread, kind, NULL, pause);
}

void trace_begin_calibration(void) {
    struct own *own = per_thread(own_state);
    if (own) {
        own_lock(own);
        before_rehearsal = *own;
        *own = (struct own){.is_calibrating = true};
    }
    trace_muted++;
}

void trace_end_calibration(void) {
    trace_muted--;
    if (per_thread_peek(own_state)->is_calibrating) {
        struct own *own = per_thread(own_state);
        *own = before_rehearsal;
        own_unlock(own);
    }
}
