/* Tracers for longjmp, by which an allocator or a signal handler can leave the agent's frames and their muting. */
#include "agent/events/tracer.h"
#include "agent/heap/booking.h"
#include "agent/heap/heap.h"
#include "agent/loader/unwind.h"
#include "arch/gate.h"

/* A function's stack pointer moves little after its `setjmp`. A signal's frame can seem to span all between two stacks.
 */
enum { MOST_STEPS = 1024, LARGEST_OFFSET = PAGE };

/* Whether the frames from the caller of the tracer up to the one that has this stack pointer include the agent's. */
static bool passes_agent(uintptr_t target) {
    bool has_left_tracer = false, has_passed = false;
    struct unwind_frame frame = unwind_here();
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        bool is_ours = is_in_agent((void *)frame.address);
        uintptr_t start = frame.sp;
        if (unwind_step(&frame) != UNWOUND || (target - start < LARGEST_OFFSET && target < frame.sp))
            break;
        has_passed |= has_left_tracer && is_ours;
        has_left_tracer |= !is_ours;
    }
    return has_passed;
}

static __attribute__((noinline)) void before_jump(const uintptr_t *buffer) {
    if (!session_is_open() || !passes_agent(cpu_jump_stack_pointer(buffer)))
        return;
    heap_leave_new();
    trace_muted = 0;
    if (per_thread_peek(visitor)->visit)
        per_thread(visitor)->visit = NULL;
}

#define JUMP_TRACER(name)                                                                                              \
    TRACER_WITH(NO_DETOUR, HEAP_KINDS, void, name, (uintptr_t * buffer, int value)) {                                  \
        if (unlikely(trace_muted || per_thread_peek(visitor)->visit))                                                  \
            before_jump(buffer);                                                                                       \
        UNTRACED(name)(buffer, value);                                                                                 \
    }

JUMP_TRACER(longjmp)
JUMP_TRACER(_longjmp)
JUMP_TRACER(siglongjmp)
JUMP_TRACER(__longjmp_chk)
