/* Asking the job's runtimes for a thread's stack, and finding its node. */
#include "recorder/sampler/stacks.h"

static struct path *path_of(const struct thread *thread) {
    return &thread->job->sampler->recorder.path;
}

/* Fills the path, but gives no node. */
static struct stack read_stack(struct thread *thread, struct snapshot *snapshot, const struct visit *visit,
                               struct reading *reading) {
    struct job *job = thread->job;
    struct stack_request request = {.space = &job->space,
                                    .memory = job->memory,
                                    .tid = thread->own_tid,
                                    .is_main_thread = thread->task.tid == job->process.pid,
                                    .snapshot = snapshot,
                                    .copy = visit ? &visit->stack : NULL,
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
                          .in_extension = reading->in_extension, .may_gain_callers = reading->may_gain_callers};
}

static struct stack stack_with_node(struct thread *thread, struct snapshot *snapshot, const struct visit *visit,
                                    struct reading *reading) {
    struct stack stack = read_stack(thread, snapshot, visit, reading);
    if (reading->result == READ_STACK) {
        thread_review_name(thread);
        stack.node = tree_node(&thread->task, path_of(thread));
    }
    return stack;
}

bool is_in_extension(struct thread *thread, struct snapshot *snapshot) {
    struct reading reading;
    return read_stack(thread, snapshot, NULL, &reading).in_extension;
}

struct stack stack_of_managed(struct thread *thread) {
    bool is_fair = turn_is_caught(thread, thread->job->sampler->due_ns);
    struct reading reading;
    struct stack stack = stack_with_node(thread, NULL, is_fair ? visit_now(thread) : NULL, &reading);
    if ((stack.is_fair = is_fair))
        visits_review(thread, reading.is_unsure);
    return stack;
}

/* If the thread has run on since the snapshot with no visit, its managed stack may be another by now. That has to do
 * for a timer's snapshot, and once several are owed. */
struct stack stack_of(struct thread *thread, struct snapshot *snapshot) {
    enum { SEVERAL = 4 };
    bool is_running = snapshot->registers.known && !snapshot->is_asleep;
    uint64_t still_until_ns = is_running ? events_still_until(&thread->events, snapshot->time_ns) : 0;
    const struct visit *visit = is_running ? visit_after(thread, snapshot->time_ns, still_until_ns) : NULL;
    struct reading reading;
    struct stack stack = stack_with_node(thread, snapshot, visit, &reading);
    if ((stack.is_fair = !stack.is_managed || !is_running))
        return stack;
    bool was_still = (visit ? visit->ended_ns : store_time(thread->store)) < still_until_ns;
    bool is_paired = was_still || !reading.has_advanced;
    if (thread->visits.has_alarm && thread->visits.visitor->processor != ANY_PROCESSOR)
        stack.is_fair = turn_gave_way(&thread->events.turn, snapshot->time_ns, was_still);
    else
        stack.is_fair = visit || was_still;
    if (!stack.is_fair)
        stack.is_fair = (is_paired || !thread->visits.has_alarm || thread->carried >= SEVERAL) &&
                        turn_is_caught(thread, snapshot->time_ns);
    if (stack.is_fair && thread->events.ring)
        visits_review(thread, reading.is_unsure || (stack.in_extension && !is_paired));
    return stack;
}

int32_t stack_unknown(const struct thread *thread, uint32_t code_id) {
    struct path *path = path_of(thread);
    path->depth = 0;
    path_add(path, code_id, 0);
    return tree_node(&thread->task, path);
}
