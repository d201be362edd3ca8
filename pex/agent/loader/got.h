/* Pointing the program's imports at the agent: dlopen, and if it was not preloaded, all that it has interposers for. */
#pragma once

/* Patches the GOTs of the objects that are loaded, and of those that dlopen brings later. That is never undone: outside
 * a session an interposer only passes the call on. */
void got_start_patching(void);
/* In a program that the agent was preloaded into: only the imports whose replacements are not exported. */
void got_patch_unexported(void);
