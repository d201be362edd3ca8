/* Native threads and frames that were running before the hooks saw them. */
#pragma once

#include "agent/calls/thread.h"

/* Starts the calling thread's clock. `adopts` also finds the hooked functions that it is in, by unwinding. */
bool native_stacks_start_thread(struct thread *thread, bool adopts);
/* What the runner has each thread call, as it may meet no hook for a long time. It is like a signal handler. */
void native_stacks_visit(long number, long a, long b, long c, long d, long e);
