/* Asking the job's SQLite library about its statements and connections. */
#pragma once

#include "agent/calls/thread.h"

enum { SQLITE_OK = 0, SQLITE_ROW = 100, SQLITE_DONE = 101 };

#define SQLITE_FUNCTIONS(X)                                                                                            \
    X(void *, db_handle, (void *statement))                                                                            \
    X(const char *, db_filename, (void *connection, const char *schema))                                               \
    X(int, file_control, (void *connection, const char *schema, int request, void *answer))                            \
    X(int, get_autocommit, (void *connection))                                                                         \
    X(const char *, sql, (void *statement))                                                                            \
    X(int, stmt_busy, (void *statement))                                                                               \
    X(int, stmt_readonly, (void *statement))                                                                           \
    X(int, total_changes, (void *connection))

SHARED struct sqlite_library {
    const void *step; /* The `sqlite3_step` of the library that these are from. */
    bool is_complete;
    uintptr_t code, code_size;
#define DECLARE(result, name, parameters) result(*name) parameters;
    SQLITE_FUNCTIONS(DECLARE)
#undef DECLARE
} sqlite;

/* Fills in `sqlite` for the library that has this `sqlite3_step`. A function that it lacks is NULL. */
bool sqlite_load(const void *step);

/* The library may have native hooks, and our questions are none of the program's calls. A thread that has no state of
 * its own yet shares one with the others, which must not be written. */
#define ASK(question)                                                                                                  \
    ({                                                                                                                 \
        struct thread *thread = thread_claim();                                                                        \
        struct hold hold = thread ? thread_hold(thread) : (struct hold){0};                                            \
        typeof(question) answer = question;                                                                            \
        if (thread)                                                                                                    \
            thread_release(thread, hold);                                                                              \
        answer;                                                                                                        \
    })
