/* Entering a session in a process that is already running. */
#pragma once

#include "agent/core/agent.h"

bool attach_is_under_way(void);
