/* Where asyncio keeps its tasks, whatever the event loop. */
#pragma once

#include "runtimes/python/recorder/types.h"

/* The members of a future, which a task begins with. */
enum { FUTURE_LOOP, FUTURE_FIRST_CALLBACK, FUTURE_OTHER_CALLBACKS = 3 };

/* `list_tasks` of runtimes/recorder.h. */
void asyncio_list_tasks(void *interpreter, struct runtime_thread *thread, struct space *space, struct task_list *list);

/* The task of an entry of the list. 0 if it is gone, or belongs to another loop. */
uint64_t asyncio_task(struct interpreter *interpreter, uint64_t loop, uint64_t entry);

/* The task of which the thread is running a step, or 0. The thread must have a loop. */
uint64_t asyncio_running_task(struct interpreter *interpreter, const struct runtime_thread *thread);

/* 0 for a task whose coroutine is not Python's own, as Cython's is not. */
uint64_t asyncio_coroutine(struct interpreter *interpreter, uint64_t task);

/* The task that waits for this task or future, directly or through gather, wait, wait_for, shield or a task group. Else
 * 0. */
uint64_t asyncio_awaiter(struct interpreter *interpreter, uint64_t task);

/* The same for a future of concurrent.futures, by its list of callbacks. */
uint64_t asyncio_woken_by(struct interpreter *interpreter, uint64_t callbacks);
