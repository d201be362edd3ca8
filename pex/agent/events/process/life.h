/* The events of a process's life. */
#pragma once

#include <sys/types.h>

#include "agent/core/agent.h"

/* The job has begun to run this program. */
void life_began(void);
/* It has made a process. `child` is 0 if its id is not known. */
void life_forked(pid_t child, uint64_t since);
/* A vfork child, which still runs as its parent's thread, is about to exec. */
void life_vforked(pid_t child);
void life_exiting(int status);
