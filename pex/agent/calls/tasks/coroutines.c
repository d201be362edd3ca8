/* The steps of coroutines. */
#include "agent/calls/tasks/coroutines.h"

#include "agent/calls/requests/requests.h"

/* The mark of the link and of the `above` that are below a coroutine's frame. */
HOT const void *escort_mark(const void *key) {
    return (const char *)key + 2;
}

/* Whether a coroutine that is entered now has another of its task below it. */
static bool is_awaited(const struct thread *thread) {
    const struct frame *frame = thread->top;
    while (frame != thread->base && frame->procedure != &link_procedure && !frame->procedure->awaits)
        frame--;
    return frame != thread->base && frame->procedure->awaits;
}

/* Gives a coroutine the path that it will be on until it ends. A task with no known starter stays where it is run. */
static void place(struct thread *thread, struct task *task, const struct procedure *procedure) {
    uint32_t starter = task->is_new && task->record == thread->record ? task->under : 0;
    bool is_task = tasks_can_link(thread) && (starter || (!is_awaited(thread) && calls_want(thread, procedure)));
    task->under = is_task ? tasks_path_below(thread, starter ?: thread->top->cell, procedure) : 0;
    task->context = task->record ? task->context : thread->context;
    task->record = thread->record;
    task->is_new = false;
}

static struct task *find_task(struct thread *thread, const struct step *step) {
    struct task *task = task_find(step->key);
    if (task && (task->identity != step->identity || (step->is_call && !task->is_new))) {
        tasks_wake(task); /* An earlier one at this address has ended unseen. */
        task_remove(task);
        task = NULL;
    }
    if (!task && calls_want(thread, step->procedure) && (task = task_add(step->key)))
        task->identity = step->identity;
    return task;
}

/* A coroutine that awaits another resumes it at once, and the two share one reading of the clock. */
static void wake(struct thread *thread, struct task *task) {
    uint64_t now = task->is_suspended ? thread->resumed_at ?: await_clock() : 0;
    thread->resumed_at = task->await.own ? 0 : now;
    if (task->is_suspended)
        tasks_wake_at(task, now);
}

uint64_t coroutines_context(const struct thread *thread, const struct step *step) {
    const struct task *task = task_find(step->key);
    return task && task->is_new && task->identity == step->identity ? task->context : thread->context;
}

/* Most coroutines are awaited by another, and end in their first step. Such a one begins as a plain call does, and
 * gets its entry in the table of tasks only if it is suspended. */
HOT bool is_awaited_call(const struct thread *thread, const struct step *step) {
    const struct frame *top = thread->top;
    return step->is_call && top != thread->base && top->procedure->awaits && !top->tallied &&
           step->procedure->selected && !step->procedure->is_observed && !step->above && !gaps_are_all_timed &&
           !task_find(step->key);
}

HOT bool enter_awaited_call(struct thread *thread, const struct step *step) {
    uint32_t cell = calls_find(thread, step->procedure);
    struct node *node = likely(cell) ? at_cell(cell) : NULL;
    bool is_armed = calls_disarm(node);
    thread->resumed_at = 0;
    clock_end_gap(thread, node);
    if (unlikely(!calls_push_cell(thread, cell, step->procedure, step->mark, true)))
        return false;
    thread->top->cost_kind = COST_OF_AWAITED_CALL;
    if (unlikely(is_armed))
        latency_begin(thread);
    clock_begin_gap(thread, thread->gaps.on_entering[COST_OF_AWAITED_CALL]);
    return true;
}

/* The entry of the coroutine on top, which is being suspended. */
static struct task *task_on_top(struct thread *thread, const void *key, const void *identity) {
    struct task *task = task_find(key);
    if (task || thread->top->cost_kind != COST_OF_AWAITED_CALL || !(task = task_add(key)))
        return task;
    task->identity = identity;
    task->context = thread->context;
    task->record = thread->record;
    task->under = thread->top[-1].cell;
    return task;
}

static __attribute__((noinline)) bool enter_step(struct thread *thread, const struct step *step) {
    struct task *task = find_task(thread, step);
    if (unlikely(!task))
        return false;
    wake(thread, task);
    if (task->is_new || task->record != thread->record)
        place(thread, task, step->procedure);
    if (unlikely(step->above) && step->is_call && task_reserve_frames(task, 1)) {
        task->above = step->above;
        task->frames->await = (struct await){0};
        task->depth = 1;
    }
    bool links = task->under && task->under != thread->top->cell && tasks_can_link(thread);
    if (unlikely(!links && !calls_want(thread, step->procedure)))
        return false;

    uint32_t parent = links ? task->under : thread->top->tallied ? 0 : thread->top->cell;
    uint32_t cell = task->above ? 0 : nodes_find(thread, parent, step->procedure->id);
    enum event_kind kind = step->is_call ? EVENT_CALL : EVENT_RESUME;
    struct node *node = cell ? at_cell(cell) : NULL;
    bool is_armed = calls_disarm(node);
    clock_end_gap(thread, node);
    if (links && !tasks_push_link(thread, task->under, escort_mark(step->key)))
        return false;
    task->under = thread->top->tallied ? 0 : thread->top->cell;
    if (task->above && calls_push(thread, task->above, escort_mark(step->key), step->is_call))
        trace_call(thread, kind, NULL);
    if (unlikely(!calls_push_cell(thread, cell ?: calls_find(thread, step->procedure), step->procedure, step->mark,
                                  step->is_call))) {
        while (thread->top->mark == escort_mark(step->key))
            calls_pop(thread);
        return false;
    }
    uint64_t outer = thread->context;
    thread->context = task->context;
    task->context = outer;
    thread->top->cost_kind = COST_OF_AWAIT;
    if (unlikely(task->has_sql_caller))
        thread->unlinked_task = (struct unlinked_task){thread->top - thread->base, task->frames->frame.procedure};
    if (!step->is_call)
        latency_resume(thread, thread->top, task->timing);
    else if (is_armed || gaps_are_all_timed || task->above || (links && thread->context))
        latency_begin(thread);
    clock_begin_gap(thread, thread->gaps.on_entering[COST_OF_AWAIT]);
    step->is_call ? trace_call(thread, kind, NULL) : tasks_trace_pause(thread, task, kind, 0);
    return true;
}

bool coroutines_enter(struct thread *thread, const struct step *step) {
    thread->awaited = NULL;
    return is_awaited_call(thread, step) ? enter_awaited_call(thread, step) : enter_step(thread, step);
}

/* Returns the frame that will be on top when the step is over. */
HOT const struct frame *end_step(struct thread *thread, const void *key, struct task *task, bool has_returned) {
    const struct frame *kept = thread->top - 1;
    while (kept->mark == escort_mark(key))
        kept--;
    clock_end_gap(thread, kept->node);
    if (likely(task) && likely(!thread->top->adopted)) {
        if (unlikely(task->has_sql_caller))
            thread->unlinked_task.depth = 0;
        uint64_t outer = task->context;
        if (outer != thread->context)
            latency_leave_request(thread, has_returned);
        task->context = thread->context;
        thread->context = outer;
    }
    thread->awaited = NULL;
    thread->resumed_at = 0;
    return kept;
}

/* `task` is NULL if the coroutine has ended. */
HOT void pop_down_to(struct thread *thread, const struct frame *kept, struct task *task, enum event_kind how,
                     const char *exception) {
    const struct frame *own = thread->top;
    for (; thread->top != kept; calls_pop(thread)) {
        if (thread->top->procedure == &link_procedure)
            continue;
        task && thread->top == own ? tasks_trace_pause(thread, task, how, 0) : trace_call(thread, how, exception);
        if (thread->top != own)
            continue;
        if (task)
            task->timing = latency_suspend(thread, thread->top);
        else if (how != EVENT_YIELD && own->stamped)
            latency_end(thread);
    }
    clock_begin_gap(thread, thread->gaps.on_leaving[own->cost_kind]);
}

/* For the frame on top, and for its `above`. */
static void suspend(struct thread *thread, struct task *task, bool is_innermost) {
    if (!is_innermost && !thread->top->tallied)
        return;
    uint64_t now = thread->awaited_at = is_innermost ? await_clock() : thread->awaited_at;
    task->is_suspended = true;
    task->suspended_at = now;
    task->await = await_begin(thread, is_innermost, now);
    if (unlikely(task->above) && thread->top[-1].procedure == task->above) {
        thread->top--;
        task->frames->await = await_begin(thread, false, now);
        thread->top++;
    }
}

void coroutines_await(struct thread *thread, const void *key, const void *identity, const void *awaited) {
    bool is_innermost = thread->awaited != awaited;
    struct task *task = task_on_top(thread, key, identity);
    const struct frame *kept = end_step(thread, key, task, false);
    if (unlikely(!task) && (task = task_add(key))) /* It was running when the hooks went in, or at a fork. */
        task->identity = identity;
    if (likely(task))
        suspend(thread, task, is_innermost);
    thread->awaited = awaited;
    pop_down_to(thread, kept, task, EVENT_YIELD, NULL);
}

void coroutines_yield(struct thread *thread, const void *key, const void *identity) {
    struct task *task = task_on_top(thread, key, identity);
    const struct frame *kept = end_step(thread, key, task, false);
    if (task) /* Any code may ask for its next value. */
        task->under = 0;
    pop_down_to(thread, kept, task, EVENT_YIELD, NULL);
}

static __attribute__((noinline)) void end_task(struct thread *thread, const void *key, enum event_kind how,
                                               const char *exception) {
    struct task *task = task_find(key);
    const struct frame *kept = end_step(thread, key, task, true);
    struct request *request = likely(task) && unlikely(task->above) ? requests_find(task->context) : NULL;
    if (request && thread->top[-1].procedure == task->above)
        requests_end(thread, request, thread->top - 1);
    if (likely(task))
        task_remove(task);
    pop_down_to(thread, kept, NULL, how, exception);
}

void coroutines_end(struct thread *thread, const void *key, enum event_kind how, const char *exception) {
    if (thread->top->cost_kind == COST_OF_AWAITED_CALL) {
        thread->awaited = NULL;
        thread->resumed_at = 0;
        calls_leave_by(thread, how, exception);
    } else {
        end_task(thread, key, how, exception);
    }
}

void coroutines_adopt(struct thread *thread, const struct step *chain, size_t length, uint64_t context) {
    size_t depth = thread->top - thread->base;
    if (tasks_can_link(thread) && !has_trigger()) {
        uint32_t path = tasks_path_below(thread, thread->base->cell, NULL);
        if (path)
            tasks_push_link(thread, path, NULL);
    }
    const struct step *first_in_context = chain;
    bool has_above = false;
    for (const struct step *step = chain; step < chain + length; step++)
        has_above |= step->above != NULL;
    if (!has_above && requests_find(context) && tasks_can_link(thread))
        calls_push(thread, requests_find(context)->procedure, NULL, false);
    for (const struct step *step = chain; step < chain + length; step++) {
        if (step->above && calls_want(thread, step->procedure) && calls_push(thread, step->above, NULL, true))
            first_in_context = step;
        if (calls_want(thread, step->procedure))
            calls_push(thread, step->procedure, step, false);
    }
    for (bool is_innermost = true; thread->top != thread->base + depth; calls_pop(thread), is_innermost = false) {
        const struct step *step = thread->top->mark;
        struct task *task = step ? tasks_renew(step->key) : NULL;
        if (task) {
            task->identity = step->identity;
            task->record = thread->record;
            task->context = step >= first_in_context ? context : 0;
            if (step->above && thread->top[-1].procedure == step->above && task_reserve_frames(task, 1)) {
                task->above = step->above;
                task->frames->await = (struct await){0};
                task->depth = 1;
            }
            const struct frame *under = thread->top - 1 - (task->above != NULL);
            task->under = under->tallied ? 0 : under->cell;
            suspend(thread, task, is_innermost);
        }
    }
}
