/* For an agent that was not preloaded: pointing the program's imports at our wrappers. */
#pragma once

/* Diverts the objects that are loaded, and those that dlopen brings later. It is never undone: outside a session a
 * wrapper only passes the call on. */
void divert_start(void);
