/* Entering a session in a process that is already running. */
#pragma once

#include "abi/attach.h"
#include "agent/core/agent.h"

/* Leaves the last session, and joins the one at this site. */
enum attach_outcome attach(const char *site);
bool attach_is_under_way(void);
