/* Coroutines and greenlets: frames that leave a thread's stack and come back to it.
 *
 * Where paths are kept, a task runs below the code that started it, and not below the event loop. A *link* does that:
 * a frame whose node is no child of the node below it on the stack. Between a starter's path and its tasks lies a node
 * of TASK_PROCEDURE. */
#pragma once

#include "agent/calls/calls.h"
#include "agent/calls/tasks/task_table.h"

SHARED struct procedure link_procedure;

/* The code on top of the stack has started the coroutine or greenlet `key` as a task. */
void tasks_note_start(struct thread *thread, const void *key, const void *identity);
/* Ends every suspension, and forgets the tasks, as the hooks are about to miss their steps. Needs the runtime's lock.
 */
void tasks_end_all(void);

/* For coroutines.c and greenlets.c. */

/* Whether the thread's next frame can be put on another path. A trace keeps to the real stack. */
HOT bool tasks_can_link(const struct thread *thread) {
    return (session.options & (KEEP_PATHS | TRACE_EVENTS)) == KEEP_PATHS && !thread->top->tallied &&
           !thread->is_unrecorded;
}

/* Traces a yield or a resume of the frame on top, which is this many frames into the task's. */
HOT void tasks_trace_pause(struct thread *thread, const struct task *task, enum event_kind kind, size_t level) {
    if (unlikely(trace_kinds))
        trace_pause(thread, kind, (uint64_t)(level + 1) << 32 | task->serial);
}

/* Pushes a link to this path of the thread's. */
bool tasks_push_link(struct thread *thread, uint32_t path, const void *mark);
/* The path for a task of this starter, or 0 if there is no room. `root` is the task's first procedure, if known. */
uint32_t tasks_path_below(struct thread *thread, uint32_t starter, const struct procedure *root);
/* Ends a task's suspension, if it is in one. */
void tasks_wake(struct task *task);
void tasks_wake_at(struct task *task, uint64_t now);
/* The entry for a key, as a new one. */
struct task *tasks_renew(const void *key);
