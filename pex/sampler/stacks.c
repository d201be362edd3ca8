/* Putting a thread's native and Python frames together. */
#include "stacks.h"

#include "memory.h"
#include "native/unwind.h"

static struct path path;

/* The frames below the innermost evaluator, from the outermost that is an extension's. Returns how many they are. */
static size_t extension_frames(struct job *job, struct snapshot *snapshot, const struct native_stack **found) {
    const struct python *python = &job->python;
    if (!snapshot->registers.known)
        return 0;
    memory_look_at(job->memory);
    const struct native_stack *stack = *found =
        unwind(&job->space, snapshot, python->evaluator_from, python->evaluator_to);
    size_t depth = stack->depth;
    for (const struct image *image; depth; depth--)
        if ((image = stack->frames[depth - 1].image) && image != python->image && !image->is_c_library)
            break;
    return depth;
}

bool is_in_extension(struct thread *thread, struct snapshot *snapshot) {
    const struct native_stack *stack;
    return extension_frames(thread->job, snapshot, &stack);
}

static struct stack add_python(struct thread *thread, const struct python_clues *clues) {
    struct job *job = thread->job;
    bool in_extension = path.depth;
    enum python_reading reading =
        python_stack(&job->python, job->number, job->memory, thread->own_tid, &thread->python, clues, &path);
    bool is_read = reading == READ_STACK && path.depth;
    if (is_read)
        thread_review_name(thread);
    return (struct stack){is_read ? tree_node(thread->number, &path) : NO_NODE, reading != NO_FRAMES,
                          reading != NO_FRAMES && !is_read, in_extension};
}

struct stack stack_in_python(struct thread *thread) {
    path.depth = 0;
    return add_python(thread, NULL);
}

struct stack stack_of(struct thread *thread, struct snapshot *snapshot) {
    struct job *job = thread->job;
    const struct native_stack *native = NULL;
    path.depth = 0;
    if (job_has_python(job)) {
        size_t depth = extension_frames(job, snapshot, &native);
        if (depth)
            unwind_to_path(native, depth, &path);
        /* Python's stack is read a little later. It is no part of a native stack that ends without an evaluator. */
        bool has_no_evaluator = native && native->is_whole && !native->has_stopped;
        struct stack stack = has_no_evaluator ? (struct stack){0} : add_python(thread, NULL);
        if (stack.is_python)
            return stack;
        path.depth = 0;
    }
    thread->python.self = 0;
    thread_review_name(thread);
    if (snapshot->in_kernel)
        path_add(&path, KERNEL_UNIT, 0);
    memory_look_at(job->memory);
    native = snapshot->registers.known ? unwind(&job->space, snapshot, 0, 0) : NULL;
    if (native && native->depth) {
        unwind_to_path(native, native->depth, &path);
        if (!native->is_whole)
            path_add(&path, OUTER_UNIT, 0);
    } else if (!path.depth) {
        path_add(&path, UNSEEN_UNIT, 0);
    }
    return (struct stack){.node = tree_node(thread->number, &path)};
}

int32_t stack_unknown(const struct thread *thread, uint32_t unit) {
    path.depth = 0;
    path_add(&path, unit, 0);
    return tree_node(thread->number, &path);
}
