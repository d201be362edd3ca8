/* The job's shared SQLite library, whose calls are traced. */
#pragma once

#include <stdbool.h>

/* Whether the job has one. */
bool sqlite_is_traced(void);
/* The same, and the functions of sqlite_library.h can be used. */
bool sqlite_is_loaded(void);
