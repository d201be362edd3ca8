/* What is known of Python's database packages, by their names. */
#pragma once

#include "agent/sql/callers.h"
#include "agent/sql/tokens.h"

struct database_package {
    const char *module; /* It stands for its submodules too. */
    enum sql_dialect dialect;
    enum package_kind {
        DRIVER,
        ASYNC_DRIVER, /* It may have coroutines, which do the work on the caller's thread. */
        /* An ORM or an adapter. It may hand its work to another thread or greenlet, so only its driver is counted. */
        ABOVE_DRIVER,
    } kind;
    /* An attribute of its connections, and the value for which `commit` sends nothing. */
    const char *state;
    long idle_state;
    bool uses_library; /* Its statements have been seen to reach SQLite's or libpq's tracers. */
    bool has_executed; /* It has run a statement that nothing below it counted. */
};

/* One entry stands for all unknown packages. It has no module. */
struct database_package *database_package_of(const char *module);

/* Notes a function that is a cursor's method, and so a part of a driver wherever it is defined. */
void database_note_method(const char *qualified_name);
enum sql_caller_rank python_rank_sql_caller(enum procedure_kind kind, const struct procedure_names *names);
