/* Entering another network namespace, from which the job must still reach the runner's broker. */
#pragma once

#include "agent/interposers/io/io.h"

/* Before a `clone` with these flags: a connection for the child's `broker_extend`, or -1. The parent closes its own. */
long namespaces_before_clone(long flags);

/* Whether that system call enters another network namespace, and can return through a frame of ours. */
bool namespaces_want_call(long number, long a, long b);
long namespaces_call(system_call_function *real, long number, long a, long b, long c, long d, long e);
