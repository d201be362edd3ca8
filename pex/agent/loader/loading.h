/* Learning of the libraries that the program opens. */
#pragma once

#include "agent/core/agent.h"

/* The replacement of dlopen, which is reached by GOT patching. */
void *loading_dlopen(const char *path, int flags);
/* Calls `changed` now, and after each such dlopen that has loaded something, before the program can use it. */
void loading_watch(void (*changed)(void));
/* Does the work while no other thread can open or close a library. It must not wait for such a thread. It is
 * left undone if memory has run out. */
void loading_exclude(void (*work)(void *), void *argument);
/* Lets the libraries that are opened from now on find `__gmon_start__` in an agent that was not preloaded. */
void loading_expose_agent(void);
