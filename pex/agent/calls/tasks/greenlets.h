/* Greenlets: each has a whole stack of its own, which a switch puts in the place of the thread's. */
#pragma once

#include "agent/calls/tasks/tasks.h"

/* All of these need the thread's time to have been charged. */

/* Empties the thread's stack, and keeps its frames as those of a suspended greenlet. */
void greenlets_suspend(struct thread *thread, const void *key);
/* Empties the stack of a greenlet that has ended. */
void greenlets_end(struct thread *thread, const void *key);
/* Puts a greenlet's frames on the empty stack. False if they are not known. */
bool greenlets_resume(struct thread *thread, const void *key);
/* Begins the empty stack for a greenlet whose starter is not known. */
void greenlets_link_to_root(struct thread *thread);
