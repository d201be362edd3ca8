/* Greenlets: each has a whole stack of its own. */
#include "agent/calls/greenlets.h"

void greenlets_suspend(struct thread *thread, const void *key) {
    struct task *task = task_find(key) ?: task_add(key);
    size_t depth = thread->top - thread->base;
    if (task)
        tasks_wake(task);
    if (unlikely(!task || !task_reserve_frames(task, depth))) {
        greenlets_end(thread, key);
        return;
    }
    uint64_t now = await_clock();
    task->record = thread->record;
    task->context = thread->context;
    task->depth = depth;
    task->is_new = false;
    task->is_suspended = true;
    for (size_t level = depth; level--; calls_pop(thread)) {
        tasks_trace_pause(thread, task, EVENT_YIELD, level);
        bool has_await = thread->top->tallied || (level == depth - 1 && thread->top->procedure != &link_procedure);
        task->frames[level].timing = latency_suspend(thread, thread->top);
        task->frames[level].frame = *thread->top;
        task->frames[level].await = has_await ? await_begin(thread, level == depth - 1, now) : (struct await){0};
    }
    thread->context = 0;
    thread->awaited = NULL;
    thread->resumed_at = 0;
}

void greenlets_end(struct thread *thread, const void *key) {
    struct task *task = task_find(key);
    if (task) {
        tasks_wake(task);
        task_remove(task);
    }
    calls_unwind(thread);
    thread->context = 0;
}

static void link_below(struct thread *thread, uint32_t starter) {
    uint32_t path = tasks_can_link(thread) ? tasks_path_below(thread, starter, NULL) : 0;
    if (path)
        tasks_push_link(thread, path, NULL);
}

void greenlets_link_to_root(struct thread *thread) {
    if (!has_trigger())
        link_below(thread, thread->base->cell);
}

/* A tally has to be opened again, and may have gone to another procedure meanwhile. */
static void push_again(struct thread *thread, const struct task *task, size_t level) {
    const struct saved_frame *saved = &task->frames[level];
    struct frame frame = saved->frame;
    if (likely(!frame.tallied)) {
        *++thread->top = frame;
        thread->record->current = frame.cell;
    } else if (calls_push(thread, frame.procedure, frame.mark, false)) {
        frame.node = thread->top->node;
        frame.cell = thread->top->cell;
        frame.tallied = thread->top->tallied;
        *thread->top = frame;
    } else {
        return;
    }
    latency_resume(thread, thread->top, saved->timing);
    tasks_trace_pause(thread, task, EVENT_RESUME, level);
}

bool greenlets_resume(struct thread *thread, const void *key) {
    struct task *task = task_find(key);
    if (!task)
        return false;
    bool was_suspended = task->is_suspended;
    tasks_wake(task);
    if (task->record != thread->record || task->depth > thread->limit - thread->base)
        return false;
    thread->context = task->context;
    if (task->is_new && task->under)
        link_below(thread, task->under);
    for (size_t level = 0; level < task->depth; level++)
        push_again(thread, task, level);
    task->is_new = false;
    task->depth = 0;
    return was_suspended;
}
