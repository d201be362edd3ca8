/* Counting rows with no call of the program's code. */
#include "runtimes/python/agent/sql/rows.h"

#include <string.h>

/* Whether the object's class has the method, as a slot in C if that is asked. */
static bool has_method(PyObject *object, const char *name, bool in_c) {
    PyObject *key = py.PyUnicode_InternFromString(name);
    PyObject *method = key ? py._PyType_Lookup(python_type(object), key) : NULL;
    py.Py_DecRef(key);
    return method && (!in_c || !strcmp(python_type_name(python_type(method)), "wrapper_descriptor"));
}

uint32_t rows_in(PyObject *rows) {
    if (!rows)
        return 1;
    if (python_type(rows) == py.PyList_Type || python_type(rows) == py.PyTuple_Type)
        return clamp((ssize_t)python_field(rows, 0), 1, UINT32_MAX);
    struct python_aside aside = python_step_aside();
    bool is_proxy = strstr(python_type_name(python_type(rows)), "roxy"); /* It would ask the object behind it. */
    PyObject *size =
        !is_proxy && has_method(rows, "__len__", true) ? py.PyObject_CallMethod(rows, "__len__", NULL) : NULL;
    long count = size ? py.PyLong_AsLong(size) : 1;
    py.Py_DecRef(size);
    python_step_back(aside);
    return clamp(count, 1, UINT32_MAX);
}

static uint32_t *count_in(PyObject *counter) {
    return (void *)py.PyBytes_AsString(counter);
}

static PyObject *pass_on(PyObject *counter, PyObject *row) {
    ++*count_in(counter);
    py.Py_IncRef(row);
    return row;
}

PyObject *rows_counting(PyObject *rows, PyObject **counter) {
    static const struct method_definition PASS_ON = {"pex", pass_on, METH_O, NULL};
    if (!rows || python_type(rows) == py.PyList_Type || python_type(rows) == py.PyTuple_Type)
        return NULL;
    struct python_aside aside = python_step_aside();
    bool is_iterator = has_method(rows, "__next__", false) && has_method(rows, "__iter__", true) &&
                       !has_method(rows, "__len__", false);
    *counter = is_iterator ? py.PyBytes_FromStringAndSize((char *)&(uint32_t){0}, sizeof(uint32_t)) : NULL;
    PyObject *function = *counter ? py.PyCMethod_New(&PASS_ON, *counter, NULL, NULL) : NULL;
    PyObject *counting = function ? py.PyObject_CallFunction(py.PyMap_Type, "OO", function, rows) : NULL;
    py.Py_DecRef(function);
    python_step_back(aside);
    return counting;
}

uint32_t rows_after_first(PyObject *counter) {
    return counter && *count_in(counter) ? *count_in(counter) - 1 : 0;
}
