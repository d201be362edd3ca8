/* Starting a program with the agent in it. */
#pragma once

/* execveat, for the wrapper of `syscall` too. */
int exec_at(int folder, const char *name, char *const arguments[], char *const environment[], int flags);
