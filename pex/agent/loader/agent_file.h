/* The agent's own library as a file: whether the loader of a new program could load it from here. */
#pragma once

#include "agent/core/agent.h"

#define BY_DESCRIPTOR "/proc/self/fd/"

/* Where this copy of the agent was loaded from. It is never taken from a file that another job could write to. */
SHARED const char *agent_path;

void agent_file_prepare(void);
/* Whether that path served this program only: it is a descriptor's, or that of a copy in the job's root directory. */
bool agent_path_is_temporary(void);
/* Closes that descriptor, or removes that copy. */
void agent_file_release(void);
/* Whether the libraries that the agent needs are in reach. */
bool agent_has_companions(void);
/* The loader complains aloud of a library that it cannot read or map, and gives up if one that it needs is missing. */
bool agent_can_be_loaded(const char *path);
