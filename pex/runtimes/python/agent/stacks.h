/* Threads and frames that were running before the hooks saw them. */
#pragma once

#include "runtimes/python/agent/hooks.h"

/* Finds where this interpreter keeps its frames. It comes before the rest. */
void stacks_prepare(void);
/* Names the calling thread, and adopts its frames up to the one that `entering` (which may be NULL) is about. */
bool stacks_start_own_thread(struct thread *thread, const struct entering *entering);
/* Starts the calling thread with only its innermost counted frame. */
void stacks_start_block(void);
/* Starts the other threads, which may be asleep and meet no hook for a long time. */
void stacks_start_other_threads(void);
/* Replaces the calling thread's stack by the interpreter's, when the two have parted, as after a greenlet's switch. */
void stacks_rebuild(struct thread *thread);
