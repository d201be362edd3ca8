/* Tracing Python's locks. All but the first need the GIL. */
#pragma once

#include <stdbool.h>

/* Tells the agent which code is the interpreter's, whose locks are not the program's. */
void python_find_locks(void);
/* Starts or stops following who makes, takes and releases each `Lock` and `RLock`. */
void python_locks_trace(bool is_on);
/* Records the waits that other threads are in as the agent joins the job, and who holds those locks. */
void python_locks_survey(void);
