/* The thread that waits, while a session is suspended and the hooks are out, for the runner's next order. */
#pragma once

#include "agent/core/agent.h"

/* Calls `changed` on the new thread whenever the session is no longer suspended, and ends once that lasts.
 * True if there is a watcher now. */
bool watcher_start(void (*changed)(void));
bool watcher_is_running(void);
/* Returns when the kernel no longer counts the thread. */
void watcher_stop(void);
/* In a forked child, which has no such thread. */
void watcher_forget(void);
