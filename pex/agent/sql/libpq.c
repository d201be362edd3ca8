/* The tracers of libpq's calls. An execution lasts from the call that sends it to its last result.
 *
 * In a pipeline the server runs one command after another, so each is timed from the end of the one before. */
#include <stdio.h>

#include "agent/core/per_thread.h"
#include "agent/events/tracer.h"
#include "agent/sql/executions.h"

enum { CONNECTIONS = 2048, QUEUE_SIZE = 16, PREPARED = 16384 };

/* A connection's commands that have results to come. Only one thread at a time may use a connection. */
struct queue {
    unsigned first, size;
    struct run {
        struct execution execution; /* That of the run's first command. */
        unsigned commands;          /* Like commands in a row share an entry. */
    } runs[QUEUE_SIZE];
};

struct connections {
    uint64_t keys[CONNECTIONS + SQL_PLACES], prepared_keys[PREPARED + SQL_PLACES];
    struct procedure *prepared[PREPARED + SQL_PLACES];
    struct queue queues[CONNECTIONS + SQL_PLACES];
};

/* What a call asks of the server. With a text and a name it prepares, and with neither it is no statement. */
struct command {
    const void *connection;
    const char *text, *name;
};

static struct sql_memory memory;
/* The library's functions call one another. */
static PER_THREAD bool is_inside;

static struct connections *connections(void) {
    return sql_memory(&memory, sizeof(struct connections));
}

static void remember_prepared(struct connections *all, uint64_t key, struct procedure *statement) {
    ptrdiff_t at = sql_find_place(all->prepared_keys, PREPARED, key);
    if (at < 0 && (at = sql_take_place(all->prepared_keys, PREPARED, key)) < 0)
        all->prepared_keys[at = sql_first_place(key, PREPARED) + ticks() / 64 % SQL_PLACES] = key;
    all->prepared[at] = statement;
}

/* The library does not keep the text of a statement that was prepared before the session, but a driver may know it. */
static struct procedure *statement_of(struct command command) {
    struct procedure *of_driver = sql_supersede_drivers ? sql_supersede_drivers(POSTGRESQL_DIALECT) : NULL;
    struct connections *all = command.name ? connections() : NULL;
    uint64_t key = all ? sql_hash((uintptr_t)command.connection, command.name) : 0;
    if (command.text) {
        struct procedure *statement = sql_statement(command.text, POSTGRESQL_DIALECT);
        if (all)
            remember_prepared(all, key, statement);
        return statement;
    }
    ptrdiff_t at = all ? sql_find_place(all->prepared_keys, PREPARED, key) : -1;
    struct procedure *known = at >= 0 ? all->prepared[at] : NULL;
    if (known || of_driver)
        return known ?: of_driver;
    char text[128];
    snprintf(text, sizeof text, "EXECUTE %.100s", command.name);
    return sql_statement(text, POSTGRESQL_DIALECT);
}

/* False if the call is not to be timed. If it is, `leave` must follow. */
static bool enter(struct command command, struct execution *execution) {
    bool *inside = sql_is_wanted() && command.connection ? per_thread(is_inside) : NULL;
    struct sql_visit visit;
    if (!inside || *inside || !sql_visit_begin(&visit))
        return false;
    bool is_statement = command.text || command.name, prepares = command.text && command.name;
    *execution = is_statement ? execution_begin(&visit, statement_of(command), !prepares) : (struct execution){0};
    sql_visit_end(&visit);
    return *inside = true;
}

static void leave(void) {
    *per_thread(is_inside) = false;
}

static struct run *run_at(struct queue *queue, unsigned index) {
    return &queue->runs[(queue->first + index) % QUEUE_SIZE];
}

/* NULL if the connection awaits no results, unless a queue is to be made. */
static struct queue *queue_of(const void *connection, bool makes) {
    struct connections *all = connections();
    ptrdiff_t at = all ? sql_find_place(all->keys, CONNECTIONS, (uintptr_t)connection) : -1;
    if (all && at < 0 && makes)
        at = sql_take_place(all->keys, CONNECTIONS, (uintptr_t)connection);
    return at < 0 ? NULL : &all->queues[at];
}

static void end_command(struct queue *queue, uint64_t now) {
    struct run *run = run_at(queue, 0);
    execution_pause(&run->execution, now);
    run->execution.elapsed = 0;
    if (!--run->commands)
        queue->first++, queue->size--;
    if (queue->size)
        run_at(queue, 0)->execution.since = now;
    else
        __atomic_store_n(&connections()->keys[queue - connections()->queues], 0, __ATOMIC_RELEASE);
}

/* For commands whose last results the program has not asked for. The time since it last asked is not theirs. */
static void abandon_commands(const void *connection) {
    for (struct queue *queue; (queue = queue_of(connection, false));)
        end_command(queue, run_at(queue, 0)->execution.since);
}

static void *concluded(const void *connection, struct execution *execution, void *result) {
    struct sql_visit visit;
    leave();
    if (sql_visit_begin(&visit)) {
        execution_pause(execution, sql_clock_at(visit.began));
        if (result)
            abandon_commands(connection);
        sql_visit_end(&visit);
    }
    return result;
}

/* It is only here to be looked up with the others. */
TRACER(FOR_STATEMENTS, int, PQpipelineStatus, (const void *connection)) {
    return UNTRACED(PQpipelineStatus)(connection);
}

/* With the queue full, the last run takes the command's time. Its call has been counted under its own statement. */
static int sent(const void *connection, struct execution *execution, int is_sent) {
    struct sql_visit visit;
    leave();
    if (!sql_visit_begin(&visit))
        return is_sent;
    if (is_sent && !(UNTRACED(PQpipelineStatus) && UNTRACED(PQpipelineStatus)(connection)))
        abandon_commands(connection);
    struct queue *queue = is_sent ? queue_of(connection, true) : NULL;
    struct run *last = queue && queue->size ? run_at(queue, queue->size - 1) : NULL;
    if (last && (last->execution.cell == execution->cell || queue->size == QUEUE_SIZE)) {
        last->commands++;
        execution_pause(execution, execution->since);
    } else if (queue) {
        *run_at(queue, queue->size++) = (struct run){*execution, 1};
    } else if (!is_sent) {
        execution_retract(execution);
    }
    sql_visit_end(&visit);
    return is_sent;
}

#define UNWRAPPED(...) __VA_ARGS__
/* `then` is `concluded` for a function that waits for the results, and `sent` for one that does not. */
#define COMMAND(type, then, function, text, name, parameters, ...)                                                     \
    TRACER(FOR_STATEMENTS, type, function, (void *connection, UNWRAPPED parameters)) {                                 \
        struct execution execution;                                                                                    \
        if (!enter((struct command){connection, text, name}, &execution))                                              \
            return UNTRACED(function)(connection, __VA_ARGS__);                                                        \
        return then(connection, &execution, UNTRACED(function)(connection, __VA_ARGS__));                              \
    }
#define COMMANDS(waiting, sending, ...)                                                                                \
    COMMAND(void *, concluded, waiting, __VA_ARGS__) COMMAND(int, sent, sending, __VA_ARGS__)

COMMANDS(PQexec, PQsendQuery, text, NULL, (const char *text), text)
COMMANDS(PQexecParams, PQsendQueryParams, text, NULL,
         (const char *text, int count, void *types, void *values, void *sizes, void *formats, int format), text, count,
         types, values, sizes, formats, format)
COMMANDS(PQprepare, PQsendPrepare, text, name, (const char *name, const char *text, int count, void *types), name, text,
         count, types)
COMMANDS(PQexecPrepared, PQsendQueryPrepared, NULL, name,
         (const char *name, int count, void *values, void *sizes, void *formats, int format), name, count, values,
         sizes, formats, format)
/* These are no statements, but their results have their turn in a pipeline. */
COMMAND(int, sent, PQsendDescribePrepared, NULL, NULL, (const char *name), name)
COMMAND(int, sent, PQsendDescribePortal, NULL, NULL, (const char *name), name)
COMMAND(int, sent, PQsendClosePrepared, NULL, NULL, (const char *name), name)
COMMAND(int, sent, PQsendClosePortal, NULL, NULL, (const char *name), name)

/* NULL follows each command's last result. A program may ask for that much later, as it is about to send the next. */
TRACER(FOR_STATEMENTS, void *, PQgetResult, (void *connection)) {
    if (!sql_is_wanted() || *per_thread_peek(is_inside))
        return UNTRACED(PQgetResult)(connection);
    uint64_t asked = sql_clock();
    void *result = UNTRACED(PQgetResult)(connection);
    struct sql_visit visit;
    if (!connection || !sql_visit_begin(&visit))
        return result;
    struct queue *queue = queue_of(connection, false);
    struct execution *execution = queue ? &run_at(queue, 0)->execution : NULL;
    if (queue && result) {
        execution_pause(execution, sql_clock_at(visit.began));
    } else if (queue) {
        execution->since = execution->elapsed ? asked : execution->since;
        end_command(queue, sql_clock_at(visit.began));
    }
    sql_visit_end(&visit);
    return result;
}

TRACER(FOR_STATEMENTS, void, PQfinish, (void *connection)) {
    struct sql_visit visit;
    if (connection && sql_visit_begin(&visit)) {
        abandon_commands(connection);
        sql_visit_end(&visit);
    }
    UNTRACED(PQfinish)(connection);
}
