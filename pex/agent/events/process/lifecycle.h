/* The events of a process's start, forks, libraries and exit. */
#pragma once

#include <sys/types.h>

#include "agent/core/agent.h"

/* The job has begun to run this program. */
void lifecycle_began(void);
/* The job has made a process. `child` is 0 if its id is not known. */
void lifecycle_forked(pid_t child, uint64_t since);
/* A vfork child, which still runs as its parent's thread, is about to exec. */
void lifecycle_vforked(pid_t child);
void lifecycle_exiting(int status);

/* Records the libraries that have been loaded since the last look, or only takes note of them. */
void loads_review(bool records);
/* Forgets the libraries, and gives back their table. No other thread may be inside the agent. */
void loads_unmap(void);
