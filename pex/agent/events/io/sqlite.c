/* SQLite's commits: the calls that end a transaction, or run a write outside one.
 *
 * Its commit hook is of no use, since a connection has one only, and the program may need it. */
#include "agent/events/io/sqlite.h"

#include "agent/core/per_thread.h"
#include "agent/events/io/commits.h"
#include "agent/events/io/sql.h"
#include "agent/sql/sqlite.h"
#include "agent/sql/sqlite_library.h"

enum { SQLITE_FCNTL_DATA_VERSION = 35 };

static PER_THREAD struct activity {
    unsigned steps;
    const void *committing; /* A connection, whose own inner statements are a part of its commit. */
} activity;

static bool is_wanted(void) {
    if (!trace_wants(BIT(EVENT_COMMIT)) || !per_thread(activity) || !sqlite_is_loaded())
        return false;
    if (!sqlite.is_complete)
        session_report(TROUBLE_NO_COMMITS);
    return sqlite.is_complete;
}

static const char *database_of(void *connection) {
    const char *path = ASK(sqlite.db_filename(connection, "main"));
    return path && *path ? path : ":memory:";
}

/* The way in which running the statement may commit, or SQL_OTHER. */
static enum sql_verb prospect(void *statement) {
    void *connection = sqlite.db_handle(statement);
    if (!connection || connection == per_thread_peek(activity)->committing)
        return SQL_OTHER;
    if (sqlite.get_autocommit(connection))
        return sqlite.stmt_readonly(statement) || sql_verb(sqlite.sql(statement)) == SQL_NO_WRITE ? SQL_OTHER
                                                                                                  : SQL_WRITE;
    enum sql_verb verb = sql_verb(sqlite.sql(statement));
    return verb == SQL_COMMIT || verb == SQL_RELEASE ? verb : SQL_OTHER;
}

/* A write that fails is rolled back and no commit, but a COMMIT that fails has been waited for. */
static void conclude(struct commit commit, void *connection, enum sql_verb verb, bool is_done, int result) {
    uint64_t ended = ticks();
    if (is_done ? ASK(sqlite.get_autocommit(connection)) : verb == SQL_COMMIT && result != SQLITE_ROW)
        commit_end(commit, database_of(connection), is_done ? 0 : result, ended);
    else
        trace_cancel(EVENT_COMMIT);
}

static int run(sqlite_call *function, void *statement, enum sql_verb verb, int done) {
    uint64_t began = ticks();
    void *connection = ASK(sqlite.db_handle(statement));
    const void *outer = per_thread(activity)->committing;
    struct commit commit = commit_begin(&sqlite, database_of(connection), began);
    per_thread(activity)->committing = connection;
    int result = function(statement);
    per_thread(activity)->committing = outer;
    conclude(commit, connection, verb, result == done, result);
    return result;
}

int commits_step(sqlite_call *step, void *statement) {
    if (trace_kinds & BIT(EVENT_COMMIT) && per_thread(activity))
        per_thread(activity)->steps++;
    enum sql_verb verb = statement && is_wanted() ? ASK(prospect(statement)) : SQL_OTHER;
    return verb ? run(step, statement, verb, SQLITE_DONE) : step(statement);
}

/* A write with RETURNING whose rows are not all fetched commits when it is put away. */
static bool is_open_write(void *statement) {
    return statement && is_wanted() && ASK(sqlite.stmt_busy(statement) && prospect(statement) == SQL_WRITE);
}

int commits_reset(sqlite_call *reset, void *statement) {
    return is_open_write(statement) ? run(reset, statement, SQL_WRITE, SQLITE_OK) : reset(statement);
}

/* The statement is reset first, since a connection that was closed already goes with its last statement. */
int commits_finalize(sqlite_call *finalize, sqlite_call *reset, void *statement) {
    int result = is_open_write(statement) && reset ? run(reset, statement, SQL_WRITE, SQLITE_OK) : SQLITE_OK;
    int finalized = finalize(statement);
    return result ?: finalized;
}

/* The data version changes with each commit, and on finding that another connection has made one. */
static unsigned data_version(void *connection) {
    unsigned version = 0;
    ASK(sqlite.file_control(connection, "main", SQLITE_FCNTL_DATA_VERSION, &version));
    return version;
}

/* Most builds of the library reach their own `sqlite3_step` through an import, and so through us. In the others, the
 * whole of a script that commits is one event. */
int commits_exec(sqlite_exec *exec, void *connection, const char *script, void *callback, void *argument,
                 char **message) {
    static bool shows_its_steps;
    if (shows_its_steps || !connection || connection == per_thread_peek(activity)->committing || !is_wanted())
        return exec(connection, script, callback, argument, message);
    uint64_t began = ticks();
    unsigned steps_before = per_thread_peek(activity)->steps, version = data_version(connection);
    enum sql_verb verb = sql_verb(script);
    int changes = ASK(sqlite.total_changes(connection));
    bool is_outside = ASK(sqlite.get_autocommit(connection));
    bool will_commit = is_outside ? verb == SQL_WRITE : verb == SQL_COMMIT || verb == SQL_RELEASE;
    struct commit commit = commit_begin(&sqlite, database_of(connection), began);
    if (!will_commit)
        trace_cancel(EVENT_COMMIT);
    int result = exec(connection, script, callback, argument, message);
    unsigned steps = per_thread_peek(activity)->steps;
    if (steps == steps_before &&
        (will_commit || (changes != ASK(sqlite.total_changes(connection)) && version != data_version(connection))))
        conclude(commit, connection, verb, result == SQLITE_OK, result);
    else
        trace_cancel(EVENT_COMMIT);
    shows_its_steps = steps != steps_before && !callback;
    return result;
}
