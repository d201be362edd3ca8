/* Greenlets: each has a whole stack of its own. */
#include "agent/calls/tasks/greenlets.h"

/* Most of a greenlet's frames stay through many switches. Their timings are only copied, and they stay `stamped`. */
HOT bool was_suspended_before(const struct thread *thread, const struct frame *frame) {
    if (!frame->stamped || frame->tallied || thread->context) /* A request logs each step. */
        return false;
    const struct call_timing *timing = &thread->latency.timings[frame - thread->base];
    return timing->is_counted_unfinished || !timing->is_timed;
}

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
    int64_t removed = latency_time_removed(thread);
    task->suspended_at = now;
    for (size_t level = depth; level--; calls_pop(thread)) {
        struct saved_frame *saved = &task->frames[level];
        const struct frame *top = thread->top;
        tasks_trace_pause(thread, task, EVENT_YIELD, level);
        if (was_suspended_before(thread, top)) {
            saved->timing = thread->latency.timings[level + 1];
            saved->timing.removed -= removed;
        } else {
            saved->timing = latency_suspend(thread, thread->top);
        }
        saved->frame = *top;
        saved->frame.has_managed_site = false; /* Other greenlets will take over its anchor. */
        bool has_await = top->tallied || (level == depth - 1 && top->procedure != &link_procedure);
        saved->await = has_await ? await_begin(thread, level == depth - 1, now) : (struct await){0};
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
HOT void push_again(struct thread *thread, const struct task *task, size_t level, int64_t removed) {
    const struct saved_frame *saved = &task->frames[level];
    if (likely(!saved->frame.tallied)) {
        *++thread->top = saved->frame;
        thread->record->current = saved->frame.cell;
    } else if (calls_push(thread, saved->frame.procedure, saved->frame.mark, false)) {
        struct frame frame = saved->frame;
        frame.node = thread->top->node;
        frame.cell = thread->top->cell;
        frame.tallied = thread->top->tallied;
        *thread->top = frame;
    } else {
        return;
    }
    if (saved->frame.stamped && level + 1 < thread->latency.timing_count) {
        thread->latency.timings[level + 1] = saved->timing;
        thread->latency.timings[level + 1].removed += removed;
    } else {
        thread->top->stamped = false;
        latency_resume(thread, thread->top, saved->timing);
    }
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
    int64_t removed = latency_time_removed(thread);
    for (size_t level = 0; level < task->depth; level++)
        push_again(thread, task, level, removed);
    task->is_new = false;
    task->depth = 0;
    return was_suspended;
}
