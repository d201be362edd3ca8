/* The agent's own use of files and sockets.
 *
 * A descriptor in the job's table, however briefly it is there, changes the number that another thread's `open` gets,
 * and that thread's `dup2` or `close` can strike it. So the agent opens nothing except inside one of these functions.
 * All are safe in a signal handler and in a vfork child. */
#pragma once

#include "agent/core/kernel.h"

/* Whether the process has a thread besides the caller at this moment, or cannot tell. */
bool has_other_threads(void);

/* Runs work that opens descriptors and closes them all again. If the job has other threads, a short-lived thread with
 * an empty descriptor table does it while the caller waits. That has the caller's thread-local variables and locks, and
 * another id. So the work must not use the job's descriptors, `gettid`, /proc/thread-self or malloc, nor call the
 * program. If no such thread can be had, the caller does the work. */
void with_descriptors(void (*work)(void *), void *argument);
/* The same for work that the agent can do without. False if it is left undone for want of that thread. */
bool try_with_descriptors(void (*work)(void *), void *argument);
/* How many such threads the process has started. */
SHARED uint32_t descriptor_threads;

/* Gets an open file, by the rules of `with_descriptors`, and says whether it has succeeded. */
typedef bool file_user(long fd, void *argument);
/* Opens a file for `use`, and closes it. Returns the negated error if it cannot be opened, and else what `use` did. */
long with_file(const char *path, int flags, file_user *use, void *argument);
/* The same, with another way to open it. */
long with_file_from(long (*open_file)(const char *name, int flags), const char *name, int flags, file_user *use,
                    void *argument);

/* Reads the start of a file and adds a NUL. Returns its length: 0 if it cannot be read. */
size_t kernel_read_file(const char *path, char *buffer, size_t size);
/* The number on the line of a file that begins with this label, or 0. */
long kernel_read_number(const char *path, const char *label);
/* Visits a file's lines until `visit` returns true. Of one that is longer than `buffer`, only the end is seen. False if
 * the file cannot be opened. */
bool kernel_read_lines(const char *path, char *buffer, size_t size, bool (*visit)(char *line, void *argument),
                       void *argument);
/* Visits a directory's names until `visit` returns true. False if they cannot all be read. */
bool kernel_read_names(const char *path, bool (*visit)(const char *name, void *argument), void *argument);
