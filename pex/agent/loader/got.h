/* Pointing the program's imports at the agent: dlopen, and if it was not preloaded, all that it has interposers for. */
#pragma once

/* Diverts the objects that are loaded, and those that dlopen brings later. It is never undone: outside a session a
 * interposer only passes the call on. */
void got_start_patching(void);
/* In a program that the agent was preloaded into: only the imports whose replacements are not exported. */
void got_patch_unexported(void);
