/* The runner's thread that reads the rings. The counter and the follower each have one, in a library of their own. */
#pragma once

#include "recorder/core/base.h"

/* The session's state, as the reader last took it from the store. The thread ends when this is STOPPED. */
SHARED uint32_t reader_state;

/* The thread calls `catch_up` again and again, and `finish` as it ends, both under the lock. Returns 0, or the error's
 * number. */
int reader_start(const char *name, void (*catch_up)(void), void (*finish)(void));
/* Returns whether the thread still runs. Unlock in either case. */
bool reader_lock(void);
void reader_unlock(void);
/* Tells whoever has changed the state that all records up to then have been taken in. */
void reader_settle(uint64_t time_ns);
void reader_end(void);
