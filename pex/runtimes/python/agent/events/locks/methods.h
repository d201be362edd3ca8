/* The insides of Python's `Lock` and `RLock`. */
#pragma once

#include "runtimes/python/agent/events/locks/frames.h"

/* The wait that the calling thread will be in if it blocks now. Its sort is NULL outside a lock's method. */
SHARED PER_THREAD struct lock_wait intended_wait;

/* False until `python_locks_trace` has started. */
bool is_python_lock(const PyObject *object);
/* The `pthread_t` of the thread that holds an RLock. 0 for a Lock, and for one that is free. */
uint64_t python_lock_owner(const PyObject *lock);
/* What a thread that waits on this semaphore waits for: the first field of a lock points there, or lies there. */
const void *python_parked_on(const void *semaphore);
