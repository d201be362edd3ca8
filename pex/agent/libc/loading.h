/* Learning of the libraries that the program opens. */
#pragma once

#include "core/agent.h"

/* Stands in for dlopen where an import has been pointed at it. */
void *loading_dlopen(const char *path, int flags);
/* Calls `changed` now, and after each such dlopen that has loaded something, before the program can use it. */
void loading_watch(void (*changed)(void));
