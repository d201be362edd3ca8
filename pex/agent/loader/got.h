/* Pointing the program's imports at the agent: dlopen, and if it was not preloaded, all that it has wrappers for. */
#pragma once

/* Diverts the objects that are loaded, and those that dlopen brings later. It is never undone: outside a session a
 * wrapper only passes the call on. */
void divert_start(void);
/* In a program that the agent was preloaded into: only the imports whose stand-ins are not exported. */
void divert_unexported(void);
