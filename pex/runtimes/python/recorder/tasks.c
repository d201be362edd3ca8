/* A suspended coroutine has what it awaits at the top of its frame's value stack. */
#include "runtimes/python/recorder/tasks.h"

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/asyncio.h"
#include "runtimes/python/recorder/pools.h"

enum { MOST_IN_TASK = 256, MOST_AWAITERS = 32, STATE_BEFORE_FRAME = 5, STACK_TOP_AT = 64 };

enum suspension { NOT_SUSPENDED, YIELDS, DELEGATES };

/* Before 3.13, only the argument of the instruction after the yield tells an await from a plain yield. */
static enum suspension suspension_of(const struct python *python, uint64_t frame) {
    enum { RESUMES_DELEGATION = 2 };
    int8_t state = memory_number(frame - STATE_BEFORE_FRAME, 1), yields = python->minor < 15 ? -2 : 1;
    if (python->minor >= 13)
        return state == yields ? YIELDS : state == yields + 1 ? DELEGATES : NOT_SUSPENDED;
    if (state != -1)
        return NOT_SUSPENDED;
    uint64_t next_instruction = memory_word(frame + python->at.instr_ptr) + CODE_UNIT;
    return memory_number(next_instruction + 1, 1) & RESUMES_DELEGATION ? DELEGATES : YIELDS;
}

/* From 3.15 one more word lies above it. */
static uint64_t awaited_by(const struct python *python, uint64_t frame) {
    uint64_t top = python->minor >= 14 ? memory_word(frame + STACK_TOP_AT)
                                       : frame + python->at.localsplus + WORD * memory_number(frame + STACK_TOP_AT, 4);
    return memory_word(top - (python->minor >= 15 ? 2 : 1) * WORD) & ~REFERENCE_TAGS;
}

bool python_add_coroutine(struct interpreter *interpreter, uint64_t awaited, struct python_stack *stack) {
    const struct python *python = &interpreter->python;
    struct frame frames[MOST_IN_TASK];
    size_t count = 0;
    for (int steps = 0; awaited && steps < MOST_IN_TASK; steps++) {
        enum object_kind kind = kind_of(interpreter, awaited);
        if (kind != GENERATOR_OBJECT) {
            awaited = kind == STEPPER_OBJECT ? member_of(interpreter, awaited, 0) : 0;
            continue;
        }
        uint64_t address = awaited + python->at.generator_frame;
        enum suspension suspension = suspension_of(python, address);
        if (!suspension || !frame_read(interpreter, address, &frames[count]) || frames[count++].is_unnamed)
            return false;
        awaited = suspension == DELEGATES ? awaited_by(python, address) : 0;
    }
    for (size_t level = count; level--;)
        python_stack_add(stack, &frames[level], 0);
    return count;
}

static bool add_task(struct interpreter *interpreter, uint64_t task, struct python_stack *stack) {
    return python_add_coroutine(interpreter, asyncio_coroutine(interpreter, task), stack);
}

/* Adds a task, and those that wait for it in turn. */
static void add_awaiters(struct interpreter *interpreter, uint64_t task, struct python_stack *stack) {
    for (int level = 0; level < MOST_AWAITERS && task; level++, task = asyncio_awaiter(interpreter, task)) {
        struct python_step *first = &stack->steps[stack->depth - 1];
        first->starts_task |= add_task(interpreter, task, stack);
    }
}

bool python_read_task(struct interpreter *interpreter, uint64_t task, struct python_stack *stack) {
    if (!add_task(interpreter, task, stack))
        return false;
    add_awaiters(interpreter, asyncio_awaiter(interpreter, task), stack);
    return true;
}

/* Inserts them above the innermost `own` steps, with which they share a run of the evaluator. The event loop's frames,
 * or the pool's, are set aside meanwhile. */
static void insert_awaiters(struct interpreter *interpreter, uint64_t awaiter, struct python_stack *stack, size_t own) {
    enum { MOST_IN_LOOP = 256 };
    size_t outer = stack->depth - own;
    if (!outer || outer > MOST_IN_LOOP || stack->is_cut)
        return;
    struct python_step loop[MOST_IN_LOOP];
    memcpy(loop, stack->steps + own, outer * sizeof *loop);
    stack->depth = own;
    add_awaiters(interpreter, awaiter, stack);
    uint64_t entered_at = stack->steps[own - 1].entered_at;
    stack->steps[own - 1].entered_at = 0;
    stack->steps[stack->depth - 1].entered_at = entered_at;
    stack->steps[stack->depth - 1].starts_task = true;
    size_t kept = clamp(MOST_FRAMES - stack->depth, 0, outer);
    memcpy(stack->steps + stack->depth, loop, kept * sizeof *loop);
    stack->depth += kept;
    stack->is_cut = kept < outer;
}

void python_add_awaiters(struct interpreter *interpreter, uint64_t task, struct python_stack *stack) {
    uint64_t address = asyncio_coroutine(interpreter, task) + interpreter->python.at.generator_frame;
    for (size_t level = 0; level < stack->depth; level++)
        if (stack->steps[level].address == address) {
            insert_awaiters(interpreter, asyncio_awaiter(interpreter, task), stack, level + 1);
            return;
        }
}

bool python_add_pool_awaiters(struct interpreter *interpreter, struct python_stack *stack) {
    for (size_t level = 0; level < stack->depth; level++)
        if (stack->steps[level].role == WORK_ITEM || stack->steps[level].role == WORKER_CALL) {
            uint64_t awaiter = pool_awaiter(interpreter, &stack->steps[level]);
            size_t depth = stack->depth;
            if (awaiter)
                insert_awaiters(interpreter, awaiter, stack, level + 1);
            return stack->depth > depth;
        }
    return true;
}
