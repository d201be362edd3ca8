/* Putting a thread's native and Python frames together. */
#include "recorder/sampler/stacks.h"

#include "runtimes/python/recorder/extensions.h"

static struct path *path_of(const struct thread *thread) {
    return &thread->job->sampler->recorder.path;
}

static const struct python_stack *read_python(struct thread *thread) {
    struct job *job = thread->job;
    return python_stack(&job->python, job->process.number, job->memory, thread->own_tid, &thread->python);
}

static bool weave(struct thread *thread, const struct python_stack *python, struct snapshot *snapshot) {
    struct job *job = thread->job;
    struct path *path = path_of(thread);
    path->depth = 0;
    return python->result == READ_STACK && extensions_weave(&job->python, &job->space, python, snapshot, path);
}

bool is_in_extension(struct thread *thread, struct snapshot *snapshot) {
    return weave(thread, read_python(thread), snapshot);
}

static struct stack with_python(struct thread *thread, const struct python_stack *python, struct snapshot *snapshot) {
    if (python->result != READ_STACK)
        return (struct stack){NO_NODE, .is_python = python->result == TORN_STACK,
                              .is_torn = python->result == TORN_STACK};
    bool in_extension = weave(thread, python, snapshot);
    thread_review_name(thread);
    return (struct stack){tree_node(&thread->task, path_of(thread)), .is_python = true, .in_extension = in_extension};
}

struct stack stack_in_python(struct thread *thread) {
    visit(thread);
    const struct python_stack *python = read_python(thread);
    visits_review(thread, python->has_moved, python->is_unsure);
    return with_python(thread, python, NULL);
}

/* Python's stack is read some time after the snapshot. How likely it is to have changed since shows in how it differs
 * from the one before. */
static struct stack snapshot_in_python(struct thread *thread, struct snapshot *snapshot) {
    uint64_t position = thread->python.position;
    double lateness = (double)clamp(store_time(thread->store) - snapshot->time_ns, 0, thread->store->interval_ns) /
                      thread->store->interval_ns;
    const struct python_stack *python = read_python(thread);
    if (python->result == READ_STACK && is_outside_python(python, snapshot))
        return (struct stack){0};
    struct stack stack = with_python(thread, python, snapshot);
    if (stack.is_python && snapshot->registers.known && !snapshot->is_asleep) {
        bool is_unsure = python->is_unsure || (stack.in_extension && python->has_moved);
        bool is_elsewhere = stack.in_extension && position != thread->python.position;
        visits_review(thread, python->has_moved, is_unsure ? 1 : is_elsewhere * lateness);
    }
    return stack;
}

struct stack stack_of(struct thread *thread, struct snapshot *snapshot) {
    struct job *job = thread->job;
    struct stack stack = job_has_python(job) ? snapshot_in_python(thread, snapshot) : (struct stack){0};
    if (!snapshot->is_asleep)
        visit(thread); /* In time for its next snapshot. */
    if (stack.is_python)
        return stack;
    struct path *path = path_of(thread);
    path->depth = 0;
    thread->python.self = 0;
    thread_review_name(thread);
    if (snapshot->in_kernel)
        path_add(path, KERNEL_CODE, 0);
    memory_look_at(job->memory);
    const struct native_stack *native = snapshot->registers.known ? unwind(&job->space, snapshot, 0, 0) : NULL;
    if (native && native->depth) {
        unwind_to_path(native->frames, native->depth, path);
        if (!native->is_whole)
            path_add(path, OUTER_CODE, 0);
    } else if (!path->depth) {
        path_add(path, UNSEEN_CODE, 0);
    }
    return (struct stack){.node = tree_node(&thread->task, path)};
}

int32_t stack_unknown(const struct thread *thread, uint32_t code_id) {
    struct path *path = path_of(thread);
    path->depth = 0;
    path_add(path, code_id, 0);
    return tree_node(&thread->task, path);
}
