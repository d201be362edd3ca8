/* File operations that are made through the C library's `syscall`. */
#pragma once

#include "agent/core/agent.h"

typedef long system_call_function(long number, long a, long b, long c, long d, long e, long f);

/* Whether the call is one of them, and a session is collecting. */
bool raw_io_is_wanted(long number);
/* Makes such a call through `real`, and counts and traces it as the function of the same name would be. */
long raw_io_call(system_call_function *real, long number, long a, long b, long c, long d, long e, long f);
