/* The agent's one lock, for its rare paths. A thread may take it again. Never call into the program while holding it.
 */
#pragma once

#include <stdbool.h>

void agent_lock(void);
void agent_unlock(void);
/* Whether the lock can be taken with no wait. That holds only for as long as the other threads are stopped. */
bool agent_lock_is_free(void);
/* For the lock's holder, around a fork. A fork waits for the locks of stdio and of the program's own handlers, and
 * their owners may be waiting for this one. So between the two, other threads are let in whenever the caller is
 * stalled. */
void agent_lock_begin_fork(void);
void agent_lock_end_fork(void);
/* In a child whose fork was not seen: frees the lock if a thread that was left behind held it. */
void agent_lock_forked(void);

/* From now on signals wait while the lock is held. A native program's handler may leave by longjmp, and never come
 * back. */
void agent_lock_excludes_signals(void);
