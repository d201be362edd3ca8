/* Work that a request hands to a pool of threads. The table of tasks keeps each piece by the address of its object. */
#include "runtimes/python/agent/requests/pools.h"

#include "agent/calls/tasks/tasks.h"

static const char WORK; /* The identity of every such entry. */

/* Work that was cancelled has left its entry, which a later object at its address must not inherit. */
void pools_hand_over(struct thread *thread, const PyObject *work) {
    const struct request *request = requests_current(thread);
    struct task *task = request ? tasks_renew(work) : task_find(work);
    if (task && request) {
        task->identity = &WORK;
        task->context = request->number;
        task->above = request->procedure;
    } else if (task && task->identity == &WORK) {
        task_remove(task);
    }
}

/* The frame's mark is the complement of the context to go back to, which is no address. */
bool pools_take_up(struct thread *thread, const PyObject *work) {
    struct task *task = task_find(work);
    if (!task || task->identity != &WORK)
        return false;
    struct procedure *name = task->above;
    uint64_t context = task->context;
    task_remove(task);
    if (context == thread->context || !calls_enter(thread, name, (void *)~thread->context, false, COST_OF_NOTHING))
        return false;
    thread->context = context;
    return true;
}

bool pools_put_down(struct thread *thread) {
    if (thread->top == thread->base || (intptr_t)thread->top->mark >= 0)
        return false;
    thread->context = ~(uint64_t)thread->top->mark;
    calls_leave_by(thread, EVENT_YIELD, NULL);
    return true;
}
