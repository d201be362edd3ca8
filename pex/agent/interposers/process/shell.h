/* system and popen, under the agent. */
#pragma once

#include "agent/core/agent.h"

/* Whether this process is the shell that only sets our variables. Without pex it would not have run. */
bool shell_is_go_between(void);
