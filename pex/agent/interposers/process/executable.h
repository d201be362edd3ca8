/* Whether the agent can be preloaded into a program. Safe in a vfork child. */
#pragma once

#include <limits.h>

#include "abi/session.h"
#include "agent/core/agent.h"

/* Learns which loader is ours. */
void executable_prepare(void);
enum preload executable_preload(const char *path, char *const arguments[]);
/* The file that execvp would run, or `name` itself. */
const char *executable_search(const char *name, char found[static PATH_MAX]);
