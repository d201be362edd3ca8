/* Starting a program with the agent in it. */
#pragma once

#include <stdbool.h>

/* execveat, for the interposer of `syscall` too. */
int exec_at(int folder, const char *name, char *const arguments[], char *const environment[], int flags);
/* Whether the shell that `system` and `popen` start passes through the replacement for posix_spawn. */
bool exec_sees_shell_start(void);

/* Whether this process is a shell of `system` or `popen` that only sets our variables. Without pex it would not have
 * run. */
bool shell_is_go_between(void);
