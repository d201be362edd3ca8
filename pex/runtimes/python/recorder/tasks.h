/* Reading the stack of a task: its chain of coroutines, below those of the tasks that wait for it. */
#pragma once

#include "runtimes/python/recorder/stack.h"

/* Adds the frames of a suspended coroutine and of all that it awaits, or none. */
bool python_add_coroutine(struct interpreter *interpreter, uint64_t coroutine, struct python_stack *stack);

/* Fills an empty stack. False unless the task is suspended, and stayed so while it was read. */
bool python_read_task(struct interpreter *interpreter, uint64_t task, struct python_stack *stack);

/* If the task's coroutine is on the thread's stack, puts the frames of the tasks that wait for it just above that. */
void python_add_awaiters(struct interpreter *interpreter, uint64_t task, struct python_stack *stack);

/* Does the same for a job of a pool. False if the thread is running one for which no task is seen to wait. */
bool python_add_pool_awaiters(struct interpreter *interpreter, struct python_stack *stack);
