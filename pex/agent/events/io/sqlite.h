/* SQLite's commits. */
#pragma once

#include "agent/core/agent.h"

/* Whether the job has a shared SQLite library, whose commits are seen. */
bool sqlite_is_traced(void);
