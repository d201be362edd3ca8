/* Asking the job's runtimes for a thread's stack, and finding its node. */
#include "recorder/sampler/stacks.h"

static struct path *path_of(const struct thread *thread) {
    return &thread->job->sampler->recorder.path;
}

/* Fills the path, but gives no node. */
static struct stack read_stack(struct thread *thread, struct snapshot *snapshot, struct reading *reading) {
    struct job *job = thread->job;
    struct stack_request request = {.space = &job->space,
                                    .memory = job->memory,
                                    .tid = thread->own_tid,
                                    .is_main_thread = thread->task.tid == job->process.pid,
                                    .snapshot = snapshot,
                                    .path = path_of(thread)};
    request.path->depth = 0;
    *reading = (struct reading){.result = NO_FRAMES};
    bool is_managed = false;
    for (size_t at = 0; runtime_readers[at] && reading->result == NO_FRAMES; at++)
        if (job->engines[at] || !runtime_readers[at]->detect) {
            *reading = runtime_readers[at]->read_stack(job->engines[at], &thread->runtimes[at], &request);
            is_managed = job->engines[at] && reading->result != NO_FRAMES;
        }
    return (struct stack){NO_NODE, is_managed, .is_torn = reading->result == TORN_STACK,
                          .in_extension = reading->in_extension};
}

static struct stack stack_with_node(struct thread *thread, struct snapshot *snapshot, struct reading *reading) {
    struct stack stack = read_stack(thread, snapshot, reading);
    if (reading->result == READ_STACK) {
        thread_review_name(thread);
        stack.node = tree_node(&thread->task, path_of(thread));
    }
    return stack;
}

bool is_in_extension(struct thread *thread, struct snapshot *snapshot) {
    struct reading reading;
    return read_stack(thread, snapshot, &reading).in_extension;
}

struct stack stack_of_managed(struct thread *thread) {
    bool is_fair = turn_is_caught(thread, thread->job->sampler->due_ns);
    visit(thread);
    struct reading reading;
    struct stack stack = stack_with_node(thread, NULL, &reading);
    stack.is_fair = is_fair;
    visits_review(thread, reading.has_moved, reading.is_unsure);
    return stack;
}

/* A managed stack is read some time after the snapshot. How likely it is to have changed since shows in how it differs
 * from the one before. */
struct stack stack_of(struct thread *thread, struct snapshot *snapshot) {
    uint64_t interval_ns = thread->store->interval_ns;
    int64_t delay_ns = job_is_managed(thread->job) ? store_time(thread->store) - snapshot->time_ns : 0;
    struct reading reading;
    struct stack stack = stack_with_node(thread, snapshot, &reading);
    stack.is_fair = !stack.is_managed || snapshot->is_asleep || turn_is_caught(thread, snapshot->time_ns);
    if (stack.is_managed && snapshot->registers.known && !snapshot->is_asleep) {
        double lateness = (double)clamp(delay_ns, 0, interval_ns) / interval_ns;
        bool is_unsure =
            reading.is_unsure || (stack.in_extension && reading.has_moved) || (!stack.is_fair && !thread->visits.left);
        bool is_elsewhere = stack.in_extension && reading.has_advanced;
        visits_review(thread, reading.has_moved, is_unsure ? 1 : is_elsewhere * lateness);
    }
    if (!snapshot->is_asleep)
        visit(thread); /* In time for the thread's next snapshot. */
    return stack;
}

int32_t stack_unknown(const struct thread *thread, uint32_t code_id) {
    struct path *path = path_of(thread);
    path->depth = 0;
    path_add(path, code_id, 0);
    return tree_node(&thread->task, path);
}
