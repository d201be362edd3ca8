/* Starting a thread of the agent's own. */
#pragma once

#include "core/agent.h"

/* It is detached, and takes none of the program's signals. */
bool background_start(void *(*work)(void *), void *argument);
/* On a thread of the agent's own. A trace knows it by this name, and leaves out its switches and faults. */
void background_name_thread(void);
