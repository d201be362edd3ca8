/* Where tasks stand in the call tree. */
#include "agent/calls/tasks/tasks.h"

#include "agent/core/lock.h"
#include "agent/sql/callers.h"
#include "agent/sql/visit.h"

struct procedure link_procedure = {
    .id = TASK_PROCEDURE, .selected = true, .opens = true, .published = true, .resumable = true};

void tasks_wake_at(struct task *task, uint64_t now) {
    await_log(&task->await, task->context, now - task->suspended_at);
    await_end(&task->await, now);
    for (size_t level = 0; level < task->depth; level++)
        if (task->frames[level].await.own | task->frames[level].await.cumulative | task->frames[level].await.fold) {
            await_log(&task->frames[level].await, task->context, now - task->suspended_at);
            await_end(&task->frames[level].await, now);
        }
    task->is_suspended = false;
}

void tasks_wake(struct task *task) {
    if (task->is_suspended)
        tasks_wake_at(task, await_clock());
}

struct task *tasks_renew(const void *key) {
    struct task *stale = task_find(key);
    if (unlikely(stale)) {
        tasks_wake(stale);
        task_remove(stale);
    }
    return task_add(key);
}

/* The path of the innermost frame that is not the scheduler's own. */
static uint32_t find_starter(const struct thread *thread) {
    const struct frame *frame = thread->top;
    while (frame != thread->base &&
           (frame->tallied || frame->procedure->schedules || frame->procedure->kind == BUILTIN_PROCEDURE))
        frame--;
    return frame->node->procedure == TASK_PROCEDURE ? frame->node->parent : frame->cell;
}

void tasks_note_start(struct thread *thread, const void *key, const void *identity) {
    struct task *task = task_find(key);
    if (task && task->is_suspended && task->identity == identity) /* It has run already, and keeps its place. */
        return;
    if (!(task = tasks_renew(key)))
        return;
    task->is_new = true;
    task->identity = identity;
    task->context = thread->context;
    task->record = thread->record;
    task->under = thread->top == thread->base ? 0 : find_starter(thread);
    struct procedure *caller = sql_is_wanted() && !tasks_can_link(thread) ? sql_caller(thread) : NULL;
    if ((task->has_sql_caller = caller && task_reserve_frames(task, 1)))
        task->frames->frame.procedure = caller;
}

bool tasks_push_link(struct thread *thread, uint32_t path, const void *mark) {
    if (unlikely(thread->top == thread->limit) && !calls_grow_stack(thread))
        return false;
    calls_push_frame(thread, at_cell(path), mark, &link_procedure, path, false, COST_OF_NOTHING);
    return true;
}

/* A task that starts its own successor would make a path without end. So a task joins an earlier one on its starter's
 * path that has the same first procedure. Where that is unknown, or a scheduler's wrapper, the starters are compared.
 */
static uint32_t find_predecessor(uint32_t starter, const struct procedure *root) {
    const struct node *below = at_cell(starter);
    uint32_t starting = below->procedure;
    for (uint32_t path; (path = below->parent); below = at_cell(path)) {
        const struct node *node = at_cell(path);
        if (node->procedure == TASK_PROCEDURE &&
            (root && !root->schedules ? below->procedure == root->id
                                      : ((const struct node *)at_cell(node->parent))->procedure == starting))
            return path;
    }
    return 0;
}

uint32_t tasks_path_below(struct thread *thread, uint32_t starter, const struct procedure *root) {
    uint32_t path = find_predecessor(starter, root) ?: nodes_find(thread, starter, TASK_PROCEDURE);
    if (unlikely(!path) && tasks_push_link(thread, starter, NULL)) {
        path = nodes_new_path(thread, TASK_PROCEDURE);
        calls_pop_frame(thread);
    }
    return path;
}

void tasks_end_all(void) {
    agent_lock();
    if (area_is_mapped())
        task_table_visit(tasks_wake);
    task_table_clear();
    agent_unlock();
}
