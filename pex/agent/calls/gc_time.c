/* The CPU time of a runtime's garbage collections. */
#include "agent/calls/gc_time.h"

#include "agent/calls/breakdown.h"
#include "agent/calls/time/clock.h"

/* Brings the procedure on top up to date. */
static int64_t inline_cpu(struct thread *thread) {
    clock_charge(thread);
    const struct node *node = thread->top->node;
    return node->elapsed - (node->detail ? ((const struct figures *)at_cell(node->detail))->wait : 0);
}

void gc_time_begin(void) {
    struct thread *thread = this_thread;
    thread->collecting_in = NULL;
    if (thread_is_current(thread)) {
        struct hold hold = thread_hold(thread);
        thread->cpu_before_collection = inline_cpu(thread);
        thread->collecting_in = thread->top->node;
        thread_release(thread, hold);
    }
}

void gc_time_end(void) {
    struct thread *thread = this_thread;
    if (thread_is_current(thread) && thread->collecting_in == thread->top->node) {
        struct hold hold = thread_hold(thread);
        breakdown_add(thread, PART_GC, inline_cpu(thread) - thread->cpu_before_collection);
        thread_release(thread, hold);
    }
    thread->collecting_in = NULL;
}
