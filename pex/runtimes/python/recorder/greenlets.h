/* Finding a job's greenlets, and reading the stacks of those that are suspended. */
#pragma once

#include "runtimes/python/recorder/stack.h"

/* Adds every greenlet that has been found, whatever its thread and its state. */
void greenlets_list(struct interpreter *interpreter, struct runtime_thread *thread, struct task_list *list);

/* Fills an empty stack. False unless it is a suspended greenlet of this thread, and stayed so while it was read. */
bool greenlet_read(struct interpreter *interpreter, const struct runtime_thread *thread, uint64_t greenlet,
                   struct python_stack *stack);
