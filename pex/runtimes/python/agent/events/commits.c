/* The events of a DB-API driver's `commit` method. */
#include "runtimes/python/agent/events/commits.h"

#include <string.h>

#include "agent/events/io/commits.h"
#include "agent/sql/sqlite.h"
#include "runtimes/python/agent/events/methods.h"

enum { NAME_SIZE = 128, RAISED = 1 };

/* The connection's own fields are not read: they hold passwords too. */
static void name_class(PyObject *class, char name[static 2 * NAME_SIZE]) {
    struct python_aside aside = python_step_aside();
    const char *own = python_type_name(class);
    python_copy_text(strchr(own, '.') ? NULL : python_class_attribute(class, "__module__"), name, NAME_SIZE);
    if (*name)
        strcat(name, ".");
    strncat(name, own, NAME_SIZE - 1);
    python_step_back(aside);
}

static PyObject *trace_commit(const struct method *method, struct arguments *arguments) {
    PyObject *connection = method_argument(method, arguments, 0);
    if (!connection || !trace_wants(BIT(EVENT_COMMIT)))
        return method_call(method, arguments);
    uint64_t began = ticks();
    char name[2 * NAME_SIZE];
    name_class(python_type(connection), name);
    struct commit commit = commit_begin(method->is_vectorcall ? arguments->first : method, name, began);
    PyObject *result = method_call(method, arguments);
    uint64_t ended = ticks();
    if (result && python_is_awaitable(result))
        trace_cancel(EVENT_COMMIT); /* The result is an awaitable, whose work is still to come. */
    else
        commit_end(commit, name, result ? 0 : RAISED, ended);
    return result;
}

void python_commits_consider(PyObject *class) {
    PyObject *commit = python_class_attribute(class, "commit");
    if (!commit || !python_class_attribute(class, "cursor"))
        return;
    /* The library knows better: this method does nothing outside a transaction. */
    bool is_sqlite = python_type(commit) == py.PyMethodDescr_Type &&
                     !strcmp(python_type_name(python_field(commit, 0)), "sqlite3.Connection");
    if (!(is_sqlite && sqlite_is_traced()) && methods_can_wrap(commit))
        methods_wrap(commit, trace_commit, NULL);
}
