/* SQLite's commits: the calls that end a transaction, or run a write outside one.
 *
 * Its commit hook is of no use, since a connection has one only, and the program may need it. */
#include "agent/calls/thread.h"
#include "agent/core/per_thread.h"
#include "agent/events/io/commits.h"
#include "agent/events/io/sql.h"
#include "agent/events/tracer.h"
#include "agent/loader/objects.h"

enum { SQLITE_OK = 0, SQLITE_ROW = 100, SQLITE_DONE = 101, SQLITE_FCNTL_DATA_VERSION = 35 };

#define SQLITE_FUNCTIONS(X)                                                                                            \
    X(void *, db_handle, (void *statement))                                                                            \
    X(const char *, db_filename, (void *connection, const char *schema))                                               \
    X(int, file_control, (void *connection, const char *schema, int request, void *answer))                            \
    X(int, get_autocommit, (void *connection))                                                                         \
    X(const char *, sql, (void *statement))                                                                            \
    X(int, stmt_busy, (void *statement))                                                                               \
    X(int, stmt_readonly, (void *statement))                                                                           \
    X(int, total_changes, (void *connection))

static struct {
    const void *library; /* An address in the one that these are from. */
    bool is_complete;
#define DECLARE(result, name, parameters) result(*name) parameters;
    SQLITE_FUNCTIONS(DECLARE)
} sqlite;

static PER_THREAD struct activity {
    unsigned steps;
    const void *committing; /* A connection, whose own inner statements are a part of its commit. */
} activity;

static const void *traced_library(void);

static int load_functions(struct dl_phdr_info *object, size_t size, void *library) {
    if (!object_holds(object, library))
        return 0;
    bool is_complete = true;
    (void)size;
#define LOAD(result, name, parameters) is_complete &= (sqlite.name = object_function(object, "sqlite3_" #name)) != NULL;
    SQLITE_FUNCTIONS(LOAD)
    sqlite.is_complete = is_complete;
    __atomic_store_n(&sqlite.library, library, __ATOMIC_RELEASE);
    return 1;
}

static bool is_wanted(void) {
    if (!trace_wants(BIT(EVENT_COMMIT)) || !per_thread(activity))
        return false;
    bool is_known = __atomic_load_n(&sqlite.library, __ATOMIC_ACQUIRE) == traced_library();
    return (likely(is_known) || objects_walk(load_functions, (void *)traced_library()) > 0) && sqlite.is_complete;
}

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

static int run(int (*function)(void *), void *statement, enum sql_verb verb, int done) {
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

TRACER(BIT(EVENT_COMMIT), int, sqlite3_step, (void *statement)) {
    if (trace_kinds & BIT(EVENT_COMMIT) && per_thread(activity))
        per_thread(activity)->steps++;
    enum sql_verb verb = statement && is_wanted() ? ASK(prospect(statement)) : SQL_OTHER;
    return verb ? run(UNTRACED(sqlite3_step), statement, verb, SQLITE_DONE) : UNTRACED(sqlite3_step)(statement);
}

/* A write with RETURNING whose rows are not all fetched commits when it is put away. */
static bool is_open_write(void *statement) {
    return statement && is_wanted() && ASK(sqlite.stmt_busy(statement) && prospect(statement) == SQL_WRITE);
}

TRACER(BIT(EVENT_COMMIT), int, sqlite3_reset, (void *statement)) {
    return is_open_write(statement) ? run(UNTRACED(sqlite3_reset), statement, SQL_WRITE, SQLITE_OK)
                                    : UNTRACED(sqlite3_reset)(statement);
}

/* The statement is reset first, since a connection that was closed already goes with its last statement. */
TRACER(BIT(EVENT_COMMIT), int, sqlite3_finalize, (void *statement)) {
    int result = is_open_write(statement) && UNTRACED(sqlite3_reset)
                     ? run(UNTRACED(sqlite3_reset), statement, SQL_WRITE, SQLITE_OK)
                     : SQLITE_OK;
    int finalized = UNTRACED(sqlite3_finalize)(statement);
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
TRACER(BIT(EVENT_COMMIT), int, sqlite3_exec,
       (void *connection, const char *script, void *callback, void *argument, char **message)) {
    static bool shows_its_steps;
    if (shows_its_steps || !connection || connection == per_thread_peek(activity)->committing || !is_wanted())
        return UNTRACED(sqlite3_exec)(connection, script, callback, argument, message);
    uint64_t began = ticks();
    unsigned steps_before = per_thread_peek(activity)->steps, version = data_version(connection);
    enum sql_verb verb = sql_verb(script);
    int changes = ASK(sqlite.total_changes(connection));
    bool is_outside = ASK(sqlite.get_autocommit(connection));
    bool will_commit = is_outside ? verb == SQL_WRITE : verb == SQL_COMMIT || verb == SQL_RELEASE;
    struct commit commit = commit_begin(&sqlite, database_of(connection), began);
    if (!will_commit)
        trace_cancel(EVENT_COMMIT);
    int result = UNTRACED(sqlite3_exec)(connection, script, callback, argument, message);
    unsigned steps = per_thread_peek(activity)->steps;
    if (steps == steps_before &&
        (will_commit || (changes != ASK(sqlite.total_changes(connection)) && version != data_version(connection))))
        conclude(commit, connection, verb, result == SQLITE_OK, result);
    else
        trace_cancel(EVENT_COMMIT);
    shows_its_steps = steps != steps_before && !callback;
    return result;
}

static const void *traced_library(void) {
    return sqlite3_step_tracer.real;
}

bool sqlite_is_traced(void) {
    return traced_library();
}
