/* The I/O of a child that has just been reaped. One without the agent has told nobody of it. */
#pragma once

#include <sys/resource.h>

#include "core/agent.h"

/* By the kernel's count, with that of the children that it reaped itself. All zero if it cannot be known. */
struct file_io child_io(const struct rusage *usage);
/* For a process that is about to become such a program: what the kernel has counted for it alone, with this reading. */
struct file_io io_before_exec(void);
