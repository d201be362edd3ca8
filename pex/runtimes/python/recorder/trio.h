/* Where trio keeps its tasks. */
#pragma once

#include "runtimes/python/recorder/interpreter.h"

/* Adds the tasks of the `trio.run` that the thread is in. False if it is in none. */
bool trio_list_tasks(struct interpreter *interpreter, struct runtime_thread *thread, struct task_list *list);
