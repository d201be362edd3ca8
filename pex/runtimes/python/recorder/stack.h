/* Reading a thread's Python stack while it runs. */
#pragma once

#include "runtimes/python/common/routes.h"
#include "runtimes/python/recorder/frames.h"

/* The request that a frame was serving as a visitor copied it. */
struct copied_request {
    uint64_t frame; /* 0 for none. */
    char name[ROUTE_SIZE];
};

struct python_stack {
    const struct copied_request *request; /* NULL unless the stack is from a copy. */
    bool is_cut;
    size_t depth;
    struct python_step {
        struct step step;
        uint64_t entered_at; /* If C called it, an address in the evaluator's frame on the C stack. Else 0. */
        uint64_t address, code;
        uint32_t request; /* The code id of the request that this call serves, or 0. */
        uint8_t role, argument;
        bool starts_task; /* The next step is of a task that waits for this one, or of the event loop. */
    } steps[MOST_FRAMES]; /* Innermost first. */
};

static inline void python_stack_clear(struct python_stack *stack) {
    stack->depth = stack->is_cut = 0;
    stack->request = NULL;
}

/* Adds a caller of the frames so far. False if there is no room, which cuts the stack. */
bool python_stack_add(struct python_stack *stack, const struct frame *frame, uint64_t entered_at);

void python_copy_stack(const void *interpreter, uint64_t state, pid_t tid, struct stack_copy *copy);

struct reading python_read_stack(struct interpreter *interpreter, struct runtime_thread *thread,
                                 const struct stack_request *request, struct python_stack *stack);
