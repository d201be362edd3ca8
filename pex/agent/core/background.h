/* Threads of the agent's own: starting one, and leaving no trace of it. */
#pragma once

#include "abi/thread_start.h"
#include "agent/core/agent.h"

/* Starts a detached thread, which takes none of the program's signals. */
bool background_start(void *(*work)(void *), void *argument);
/* On a thread of the agent's own. A trace knows it by this name, and leaves out its switches and faults. */
void background_name_thread(void);
/* Takes charge of a thread's stack, which is unmapped some time after the thread has ended. */
void background_adopt(struct thread_start *start);
/* Unmaps the stacks of the threads that have ended. Returns whether that was all of them. */
bool background_sweep(void);
/* Gives glibc back its single-threaded fast paths, if it was a thread of the agent's that ended them. The caller must
 * be the only thread, and not half-way through starting another. */
void background_restore_single_threading(void);
