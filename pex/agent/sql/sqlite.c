/* The tracers of SQLite's calls. An execution begins with a statement's first step, and has a stretch for each row.
 *
 * The library runs statements of its own, to read the schema or to serve a virtual table. Those are a part of the
 * program's. */
#include "agent/sql/sqlite.h"

#include "agent/core/per_thread.h"
#include "agent/events/io/sqlite.h"
#include "agent/events/tracer.h"
#include "agent/sql/executions.h"
#include "agent/sql/sqlite_library.h"
#include "arch/gate.h"

#define KINDS (BIT(EVENT_COMMIT) | FOR_STATEMENTS)

static PER_THREAD struct activity {
    unsigned depth;          /* How many of the library's calls for a statement are under way. */
    struct execution script; /* That of a `sqlite3_exec`, until one of its steps is seen. */
    const void *prepared;    /* The latest statement to be compiled, until it is run. */
    uint64_t preparing;      /* The time that this took. */
} activity;

#define CALLER gate_true_address(__builtin_return_address(0))

static bool is_in_library(const void *address) {
    return (uintptr_t)address - sqlite.code < sqlite.code_size;
}

static bool tells_of_statements(void) {
    if (!sqlite_is_loaded())
        return false;
    if (!sqlite.sql || !sqlite.stmt_busy)
        session_report(TROUBLE_NO_STATEMENTS);
    return sqlite.sql && sqlite.stmt_busy;
}

/* NULL unless the call is to be timed. */
static struct activity *activity_for(const void *caller) {
    struct activity *own = sql_is_wanted() && tells_of_statements() ? per_thread(activity) : NULL;
    return own && !(own->depth && is_in_library(caller)) ? own : NULL;
}

static struct execution begin(const struct sql_visit *visit, const char *text, uint32_t calls) {
    if (sql_supersede_drivers)
        sql_supersede_drivers(SQLITE_DIALECT);
    return execution_begin(visit, sql_statement(text ?: "", SQLITE_DIALECT), calls);
}

static struct execution begin_step(struct activity *own, void *statement, bool is_from_library) {
    struct execution execution = {0};
    bool is_kept = execution_take(statement, &execution), is_under_way = ASK(sqlite.stmt_busy(statement));
    uint64_t preparing = own->prepared == statement ? own->preparing : 0;
    struct sql_visit visit;
    if (!(is_kept && is_under_way) && sql_visit_begin(&visit)) {
        if (is_from_library)
            execution_retract(&own->script);
        execution = begin(&visit, sqlite.sql(statement), !is_under_way);
        own->prepared = NULL;
        sql_visit_end(&visit);
    }
    execution_resume_now(&execution);
    execution.since -= preparing;
    return execution;
}

TRACER(KINDS, int, sqlite3_step, (void *statement)) {
    struct activity *own = statement ? activity_for(CALLER) : NULL;
    if (!own)
        return commits_step(UNTRACED(sqlite3_step), statement);
    struct execution execution = begin_step(own, statement, is_in_library(CALLER));
    own->depth++;
    int result = commits_step(UNTRACED(sqlite3_step), statement);
    own->depth--;
    execution_pause_now(&execution);
    if (result != SQLITE_DONE)
        execution_keep(statement, &execution);
    return result;
}

/* A statement whose rows are not all fetched ends when it is put away, and a write then commits. */
static int put_away(sqlite_call *function, void *statement, const void *caller) {
    struct activity *own = statement ? activity_for(caller) : NULL;
    struct execution execution;
    if (!own || !execution_take(statement, &execution))
        return function(statement);
    execution_resume_now(&execution);
    own->depth++;
    int result = function(statement);
    own->depth--;
    execution_pause_now(&execution);
    return result;
}

static int reset(void *statement), finalize(void *statement);

TRACER(KINDS, int, sqlite3_reset, (void *statement)) {
    return put_away(reset, statement, CALLER);
}

TRACER(KINDS, int, sqlite3_finalize, (void *statement)) {
    return put_away(finalize, statement, CALLER);
}

static int reset(void *statement) {
    return commits_reset(UNTRACED(sqlite3_reset), statement);
}

static int finalize(void *statement) {
    return commits_finalize(UNTRACED(sqlite3_finalize), UNTRACED(sqlite3_reset), statement);
}

#define UNWRAPPED(...) __VA_ARGS__
#define PREPARATION(name, flags_parameter, flags_argument)                                                             \
    TRACER(FOR_STATEMENTS, int, name,                                                                                  \
           (void *connection, const void *text, int size, UNWRAPPED flags_parameter void **statement, void *rest)) {   \
        struct activity *own = activity_for(CALLER);                                                                   \
        if (!own)                                                                                                      \
            return UNTRACED(name)(connection, text, size, UNWRAPPED flags_argument statement, rest);                   \
        uint64_t began = sql_clock() - sql_overhead();                                                                 \
        own->depth++;                                                                                                  \
        int result = UNTRACED(name)(connection, text, size, UNWRAPPED flags_argument statement, rest);                 \
        own->depth--;                                                                                                  \
        own->prepared = statement ? *statement : NULL;                                                                 \
        own->preparing = clamp(sql_clock() - sql_overhead() - began, 0, INT64_MAX);                                    \
        return result;                                                                                                 \
    }

PREPARATION(sqlite3_prepare, (), ())
PREPARATION(sqlite3_prepare_v2, (), ())
PREPARATION(sqlite3_prepare_v3, (unsigned flags, ), (flags, ))
PREPARATION(sqlite3_prepare16, (), ())
PREPARATION(sqlite3_prepare16_v2, (), ())
PREPARATION(sqlite3_prepare16_v3, (unsigned flags, ), (flags, ))

/* Most builds of the library reach their own `sqlite3_step` through an import, and so through us. In the others, the
 * whole script is one statement. */
TRACER(KINDS, int, sqlite3_exec,
       (void *connection, const char *script, void *callback, void *argument, char **message)) {
    static bool shows_its_steps;
    struct activity *own = activity_for(CALLER);
    struct sql_visit visit;
    if (!own || !sql_visit_begin(&visit))
        return commits_exec(UNTRACED(sqlite3_exec), connection, script, callback, argument, message);
    struct activity outer = *own;
    *own = (struct activity){.script = shows_its_steps ? (struct execution){0} : begin(&visit, script, 1)};
    sql_visit_end(&visit);
    execution_resume_now(&own->script);
    bool is_counted = own->script.cell;
    int result = commits_exec(UNTRACED(sqlite3_exec), connection, script, callback, argument, message);
    shows_its_steps |= is_counted && !own->script.cell;
    execution_pause_now(&own->script);
    *own = outer;
    return result;
}

bool sqlite_is_traced(void) {
    return sqlite3_step_tracer.real;
}

bool sqlite_is_loaded(void) {
    return sqlite_load(sqlite3_step_tracer.real);
}
