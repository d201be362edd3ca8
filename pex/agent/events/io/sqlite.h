/* SQLite's commits. Each of these calls the library's function that it is given, and records a commit if that is one.
 */
#pragma once

typedef int sqlite_call(void *statement);
typedef int sqlite_exec(void *connection, const char *script, void *callback, void *argument, char **message);

int commits_step(sqlite_call *step, void *statement);
int commits_reset(sqlite_call *reset, void *statement);
/* `reset` may be NULL. */
int commits_finalize(sqlite_call *finalize, sqlite_call *reset, void *statement);
int commits_exec(sqlite_exec *exec, void *connection, const char *script, void *callback, void *argument,
                 char **message);
