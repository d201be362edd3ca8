/* Finding the connections and cursors of Python's DB-API drivers, as their classes are made. */
#include "runtimes/python/agent/events/drivers.h"

#include "agent/events/trace.h"
#include "agent/sql/visit.h"
#include "runtimes/python/agent/events/commits.h"
#include "runtimes/python/agent/events/methods.h"
#include "runtimes/python/agent/sql/cursors.h"
#include "runtimes/python/agent/sql/layers.h"

static any_method *real_build_class, *real_exec_dynamic;
static bool finds_commits, finds_statements;

static bool is_watching(void) {
    return (finds_commits && trace_kinds & BIT(EVENT_COMMIT)) || (finds_statements && sql_is_wanted());
}

static void consider(PyObject *class) {
    if (finds_commits)
        python_commits_consider(class);
    if (finds_statements)
        cursors_consider(class);
}

static void consider_all(void) {
    PyObject *queue = py.Py_BuildValue("[O]", py.PyBaseObject_Type), *class;
    PyObject *subclasses_of = python_attribute(python_type(py.PyBaseObject_Type), "__subclasses__");
    for (ssize_t at = 0; queue && subclasses_of && (class = py.PyList_GetItem(queue, at)); at++) {
        consider(class);
        PyObject *subclasses = py.PyObject_CallFunction(subclasses_of, "(O)", class);
        if (subclasses)
            py.PyList_SetSlice(queue, INT32_MAX, INT32_MAX, subclasses);
        py.Py_DecRef(subclasses);
    }
    py.PyErr_Clear();
    py.Py_DecRef(subclasses_of);
    py.Py_DecRef(queue);
}

static bool is_class(PyObject *object) {
    return py.PyType_IsSubtype(python_type(object), python_type(py.PyBaseObject_Type));
}

/* A module that has `connect` need not show the class of what it returns. */
static void consider_module(PyObject *module) {
    PyObject *names = py.PyModule_GetDict(module), *name, *value;
    for (ssize_t position = 0; names && py.PyDict_Next(names, &position, &name, &value);)
        if (is_class(value))
            consider(value);
    if (names && py.PyDict_GetItemString(names, "connect"))
        consider_all();
}

static void look_into(PyObject *made) {
    uint64_t began = ticks();
    struct python_aside aside = python_step_aside();
    is_class(made) ? consider(made) : consider_module(made);
    python_step_back(aside);
    trace_exclude(began);
}

static PyObject *build_class(void *module, void *arguments, void *count, void *keywords, void *unused) {
    PyObject *class = real_build_class(module, arguments, count, keywords, unused);
    if (class && is_watching() && is_class(class))
        look_into(class);
    return class;
}

static PyObject *exec_dynamic(void *self, void *module, void *a, void *b, void *c) {
    PyObject *result = real_exec_dynamic(self, module, a, b, c);
    if (result && is_watching())
        look_into(module);
    return result;
}

void drivers_watch(void) {
    finds_commits = trace_kinds & BIT(EVENT_COMMIT);
    finds_statements = sql_is_wanted();
    if (finds_statements)
        layers_prepare();
    if (!is_watching())
        return;
    methods_replace_function(python_module("builtins"), "__build_class__", build_class, &real_build_class);
    methods_replace_function(python_module("_imp"), "exec_dynamic", exec_dynamic, &real_exec_dynamic);
    consider_all();
}
