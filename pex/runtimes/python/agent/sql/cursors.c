/* The methods of drivers that run statements: those of the DB-API, and those of asyncpg's protocol. */
#include "runtimes/python/agent/sql/cursors.h"

#include <string.h>

#include "agent/sql/normalize.h"
#include "runtimes/python/agent/events/methods.h"
#include "runtimes/python/agent/sql/layers.h"
#include "runtimes/python/agent/sql/rows.h"

enum { NAME_SIZE = 256, ITERNEXT_FIELD = 26 };

/* A call from its start to its return. */
struct pending {
    struct driver_call call, *added;
    uint64_t added_in;
    int64_t overhead;  /* The thread's, when it began. */
    PyObject *counter; /* Of the rows that an iterator has given, or NULL. */
};

static struct database_package *package_of(const struct method *method) {
    return (struct database_package *)method->subject;
}

/* Python's sqlite3 then needs no more of our attention. */
static bool is_left_to_library(const struct database_package *package) {
    return package->uses_library && package->dialect == SQLITE_DIALECT;
}

/* Text that lives as long as the object does, or NULL. It may leave an exception set. */
static const char *text_of(PyObject *object) {
    if (py.PyType_IsSubtype(python_type(object), py.PyUnicode_Type))
        return py.PyUnicode_AsUTF8AndSize(object, NULL);
    return python_type(object) == py.PyByteArray_Type ? py.PyByteArray_AsString(object) : py.PyBytes_AsString(object);
}

/* NULL if the object is no statement, and the method may be no driver's. asyncpg's prepared statements have their text
 * in an attribute. */
static struct procedure *statement_of(PyObject *object, const struct database_package *package) {
    const char *text = text_of(object);
    PyObject *query = NULL;
    py.PyErr_Clear();
    if (!text && !strncmp(python_type_name(python_type(object)), "asyncpg.", strlen("asyncpg.")) &&
        (query = python_attribute(object, "query")))
        text = text_of(query);
    struct procedure *statement = NULL;
    if (package->module || (text && sql_is_statement(text)))
        statement = text ? sql_statement(text, package->dialect) : sql_stand_in("(composed statement)");
    py.Py_DecRef(query);
    return statement;
}

/* The statement is `fixed` if that is not NULL, or else `object`. False if the call is not to be timed. */
static bool begin(struct pending *pending, struct database_package *package, PyObject *object, const char *fixed,
                  uint32_t calls) {
    struct sql_visit visit;
    if (!sql_visit_begin(&visit))
        return false;
    struct python_aside aside = python_step_aside();
    struct procedure *statement = fixed ? sql_stand_in(fixed) : statement_of(object, package);
    python_step_back(aside);
    if (statement) {
        uint64_t frame = layers_supersede(package);
        *pending =
            (struct pending){{package, statement, .is_superseded = package->uses_library}, .added_in = area_number};
        if (!package->uses_library)
            pending->call.execution = execution_begin(&visit, statement, calls);
        pending->added = layers_add(frame, &pending->call);
    }
    sql_visit_end(&visit);
    if (statement)
        pending->overhead = sql_overhead();
    return statement;
}

/* A coroutine is freed as soon as the `await` of it is over. `self` holds a `struct pending`, and the reference to
 * `watch` is ours. */
static PyObject *coroutine_freed(PyObject *self, PyObject *watch) {
    struct pending pending;
    struct sql_visit visit;
    memcpy(&pending, py.PyBytes_AsString(self), sizeof pending);
    if (sql_visit_begin(&visit)) {
        if (!pending.added || layers_remove(pending.added, pending.added_in, &pending.call)) {
            execution_add_calls(&pending.call.execution, rows_after_first(pending.counter));
            execution_pause(&pending.call.execution, sql_clock_at(visit.began));
            pending.call.package->has_executed |= !pending.call.is_superseded;
        }
        sql_visit_end(&visit);
    }
    py.Py_DecRef(pending.counter);
    py.Py_DecRef(watch);
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

static bool watch_coroutine(struct pending *pending, PyObject *coroutine, PyObject *function) {
    static const struct method_definition FREED = {"pex", coroutine_freed, METH_O, NULL};
    struct python_aside aside = python_step_aside();
    pending->added = layers_add(layers_frame_of(coroutine, function), &pending->call);
    PyObject *state = py.PyBytes_FromStringAndSize((char *)pending, sizeof *pending);
    PyObject *callback = state ? py.PyCMethod_New(&FREED, state, NULL, NULL) : NULL;
    bool is_watched = callback && py.PyWeakref_NewRef(coroutine, callback);
    if (is_watched)
        py.Py_IncRef(pending->counter);
    py.Py_DecRef(callback);
    py.Py_DecRef(state);
    python_step_back(aside);
    if (!is_watched && pending->added)
        layers_remove(pending->added, pending->added_in, &pending->call);
    return is_watched;
}

/* A driver that is written in Python has hooks of its own, whose cost is no part of the statement. With greenlets, the
 * thread's overhead would take in other greenlets' too. */
static void end(struct pending *pending, const struct method *method, struct arguments *arguments, PyObject *result) {
    struct driver_call *call = &pending->call;
    struct sql_visit visit;
    if (!sql_visit_begin(&visit))
        return;
    bool is_known = !pending->added || layers_remove(pending->added, pending->added_in, call);
    if (is_known && result && python_is_awaitable(result)) {
        if (call->package->kind != ASYNC_DRIVER || !watch_coroutine(pending, result, arguments->first))
            execution_retract(&call->execution);
    } else if (is_known && !call->is_superseded) {
        struct python_aside aside = python_step_aside();
        bool is_alone = method->is_vectorcall && !python_module("greenlet");
        python_step_back(aside);
        int64_t overhead = is_alone ? clamp(sql_overhead() - pending->overhead, 0, INT64_MAX) : 0;
        execution_add_calls(&call->execution, rows_after_first(pending->counter));
        execution_pause(&call->execution, sql_clock_at(visit.began) - overhead);
        call->package->has_executed = true;
    }
    sql_visit_end(&visit);
}

static PyObject *run(const struct method *method, struct arguments *arguments, bool has_rows) {
    struct database_package *package = package_of(method);
    PyObject *object = sql_is_wanted() && !is_left_to_library(package) ? method_argument(method, arguments, 1) : NULL;
    struct pending pending;
    PyObject *rows = object && has_rows ? method_argument(method, arguments, 2) : NULL;
    if (!object || !begin(&pending, package, object, NULL, rows_in(rows)))
        return method_call(method, arguments);
    /* An unknown driver may care what kind of iterator it gets. */
    PyObject *counting = package->module && !package->uses_library ? rows_counting(rows, &pending.counter) : NULL;
    PyObject *result = counting ? method_call_with(method, arguments, rows, counting) : method_call(method, arguments);
    end(&pending, method, arguments, result);
    py.Py_DecRef(counting);
    py.Py_DecRef(pending.counter);
    if (result && package->dialect == SQLITE_DIALECT && !pending.call.is_superseded) { /* The result is the cursor. */
        execution_take(result, &(struct execution){0});
        execution_keep(result, &pending.call.execution);
    }
    return result;
}

static PyObject *execute(const struct method *method, struct arguments *arguments) {
    return run(method, arguments, false);
}

static PyObject *execute_many(const struct method *method, struct arguments *arguments) {
    return run(method, arguments, true);
}

/* SQLite does the work for each row as it is fetched. */
static PyObject *fetch(const struct method *method, struct arguments *arguments) {
    PyObject *cursor = method_argument(method, arguments, 0);
    struct execution execution;
    if (!sql_is_wanted() || is_left_to_library(package_of(method)) || !cursor || !execution_take(cursor, &execution))
        return method_call(method, arguments);
    execution_resume_now(&execution);
    PyObject *result = method_call(method, arguments);
    execution_pause_now(&execution);
    execution_keep(cursor, &execution);
    return result;
}

/* A subclass's property or `__getattribute__` is not called. */
static bool is_idle(const struct database_package *package, PyObject *connection) {
    if (!package->state || !connection)
        return false;
    struct python_aside aside = python_step_aside();
    PyObject *inherited = python_class_attribute(python_type(connection), package->state);
    const char *sort = inherited ? python_type_name(python_type(inherited)) : NULL;
    bool is_plain = !sort || !strcmp(sort, "member_descriptor") || !strcmp(sort, "getset_descriptor");
    PyObject *name = is_plain ? py.PyUnicode_InternFromString(package->state) : NULL;
    PyObject *state = name ? py.PyObject_GenericGetAttr(connection, name) : NULL;
    sort = state ? python_type_name(python_type(state)) : "";
    bool answer = (!strcmp(sort, "int") || !strcmp(sort, "bool")) && py.PyLong_AsLong(state) == package->idle_state;
    py.Py_DecRef(state);
    py.Py_DecRef(name);
    python_step_back(aside);
    return answer;
}

static PyObject *end_transaction(const struct method *method, struct arguments *arguments, const char *statement) {
    struct database_package *package = package_of(method);
    struct pending pending;
    if (!sql_is_wanted() || package->uses_library || !package->has_executed ||
        is_idle(package, method_argument(method, arguments, 0)) || !begin(&pending, package, NULL, statement, 1))
        return method_call(method, arguments);
    PyObject *result = method_call(method, arguments);
    end(&pending, method, arguments, result);
    return result;
}

static PyObject *commit(const struct method *method, struct arguments *arguments) {
    return end_transaction(method, arguments, "COMMIT");
}

static PyObject *rollback(const struct method *method, struct arguments *arguments) {
    return end_transaction(method, arguments, "ROLLBACK");
}

/* The end of sqlite3's `with connection`, whose first argument is the class of an exception or None. */
static PyObject *leave_block(const struct method *method, struct arguments *arguments) {
    return (method_argument(method, arguments, 1) == py._Py_NoneStruct ? commit : rollback)(method, arguments);
}

/* The package that defines the method, which need not be the class's. */
static struct database_package *package_of_method(PyObject *method) {
    char module[NAME_SIZE];
    PyObject *owner = python_attribute(method, "__objclass__");
    python_copy_attribute(owner ?: method, "__module__", module, sizeof module);
    py.Py_DecRef(owner);
    return database_package_of(module);
}

/* Returns the method's package, or NULL if it was left alone. */
static struct database_package *wrap(PyObject *class, const char *word, method_handler *handler) {
    PyObject *method = python_class_attribute(class, word);
    struct database_package *package = method && methods_can_wrap(method) ? package_of_method(method) : NULL;
    if (!package || package->kind == ABOVE_DRIVER)
        return NULL;
    if (!package->module) {
        char name[NAME_SIZE];
        python_copy_attribute(method, "__qualname__", name, sizeof name);
        database_note_method(name);
    }
    methods_wrap(method, handler, package);
    return package;
}

static struct database_package *wrap_executions(PyObject *class) {
    wrap(class, "executemany", execute_many);
    wrap(class, "executescript", execute);
    return wrap(class, "execute", execute);
}

/* sqlite3's connections reach their cursors, and their own `commit`, by no method. */
static void consider_connection(PyObject *class) {
    struct database_package *package = wrap(class, "commit", commit);
    wrap(class, "rollback", rollback);
    if (!package || package->dialect != SQLITE_DIALECT)
        return;
    wrap_executions(class);
    if (python_class_attribute(class, "__exit__") &&
        python_type(python_class_attribute(class, "__exit__")) == py.PyMethodDescr_Type)
        wrap(class, "__exit__", leave_block);
}

static void consider_cursor(PyObject *class) {
    struct database_package *package = wrap_executions(class);
    PyObject *fetcher = python_class_attribute(class, "fetchall");
    if (!package || !fetcher || python_type(fetcher) != py.PyMethodDescr_Type)
        return;
    if ((package = package_of_method(fetcher))->dialect != SQLITE_DIALECT)
        return;
    wrap(class, "fetchone", fetch);
    wrap(class, "fetchmany", fetch);
    wrap(class, "fetchall", fetch);
    /* A subclass has a copy of the slot. */
    PyObject *base = python_field(fetcher, 0);
    void **slot = (void **)((char *)class + py.header_size) + ITERNEXT_FIELD;
    if (*slot && python_class_attribute(class, "__next__") == python_class_attribute(base, "__next__"))
        methods_wrap_slot(slot, fetch, package);
}

void cursors_consider(PyObject *class) {
    if (python_class_attribute(class, "execute") &&
        (python_class_attribute(class, "fetchone") || python_class_attribute(class, "fetchall")))
        consider_cursor(class);
    if (python_class_attribute(class, "commit") && python_class_attribute(class, "cursor"))
        consider_connection(class);
    if (python_class_attribute(class, "bind_execute") && python_class_attribute(class, "bind_execute_many")) {
        wrap(class, "query", execute);
        wrap(class, "execute", execute);
        wrap(class, "bind_execute", execute);
        wrap(class, "bind_execute_many", execute_many);
    }
}
