/* The lock on the loader's list of objects. It is private to glibc, and is only ever read here. */
#pragma once

#include "agent/core/agent.h"

/* Call this before any fork. */
void list_lock_find(void);
/* False too if the lock was not found. */
bool list_lock_is_held(void);
