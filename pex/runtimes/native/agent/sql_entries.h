/* Tracing SQLite and libpq where no import leads to them: linked into the program, or called through dlsym.
 *
 * Each function is then led to its tracer from its entry, by way of its call hook if it has one, and else by a jump. */
#pragma once

#include <stdbool.h>

/* Call these once the call hooks are in, whose plans are for the code on disk. With `running`, other threads may be in
 * that code. */
void sql_entries_start(bool running);
void sql_entries_follow_loads(bool running);
/* Threads may be running. */
void sql_entries_stop(void);
