/* The I/O of a child that has just been reaped. One without the agent has told nobody of it. */
#pragma once

#include <sys/resource.h>

#include "core/agent.h"

/* By the kernel's count, with that of the children that it reaped itself. All zero if it cannot be known. */
struct file_io child_io(const struct rusage *usage);
