/* Telling a native program's own functions from those of its database library. */
#include "runtimes/native/agent/sql_callers.h"

#include <string.h>

/* The libraries of C++ and Rust are compiled into the program, so only their namespaces tell them. */
static const char *const DATABASE_NAMESPACES[] = {"pqxx",     "SQLite", "sqlite",     "soci",
                                                  "rusqlite", "diesel", "sqlx_sqlite"};
static const char *const STANDARD_NAMESPACES[] = {"std", "core", "alloc"};

static bool is_in_any(const char *name, const char *const namespaces[], size_t count) {
    name += *name == '<';
    size_t size = strcspn(name, ":");
    while (name[size] && count--)
        if (!strncmp(name, namespaces[count], size) && !namespaces[count][size])
            return true;
    return false;
}

static bool begins_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

enum sql_caller_rank native_rank_sql_caller(enum procedure_kind kind, const struct procedure_names *names) {
    if (kind != NATIVE_PROCEDURE)
        return NO_CALLER;
    if (begins_with(names->program, "libsqlite3") || begins_with(names->program, "libpq") ||
        begins_with(names->program, "libecpg") || begins_with(names->procedure, "sqlite3") ||
        begins_with(names->procedure, "PQ") ||
        is_in_any(names->procedure, DATABASE_NAMESPACES, COUNT_OF(DATABASE_NAMESPACES)))
        return DATABASE_CALLER;
    return is_in_any(names->procedure, STANDARD_NAMESPACES, COUNT_OF(STANDARD_NAMESPACES)) ? LIBRARY_CALLER
                                                                                           : OWN_CALLER;
}
