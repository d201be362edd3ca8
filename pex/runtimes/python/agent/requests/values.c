/* Looking at the job's objects. */
#include "runtimes/python/agent/requests/values.h"

#include <string.h>

#include "runtimes/python/agent/stacks.h"

/* Fields of a class. */
enum { CALL_FIELD = 14, FLAGS_FIELD = 19, DESCRIPTOR_GET_FIELD = 32 };
/* A WSGI environment may begin with a copy of the process's. */
enum { MOST_KEYS = 2048 };

/* An argument that an inner function uses is in a cell by now. */
static PyObject *variable(const void *frame, size_t index) {
    const uintptr_t *variables = (const uintptr_t *)((const char *)frame + python_layout.at.localsplus);
    PyObject *value = (PyObject *)(variables[index] & ~REFERENCE_TAGS);
    return value && python_type(value) == py.PyCell_Type ? python_field(value, 0) : value;
}

struct arguments value_arguments(const void *frame, const struct procedure *procedure) {
    struct arguments found = {0};
    size_t count = 0;
    for (; count < procedure->argument_count; count++)
        found.at[count] = variable(frame, count);
    PyObject *rest = procedure->has_rest ? variable(frame, procedure->rest_index) : NULL;
    for (size_t i = 0; value_is(rest, A_TUPLE) && i < (size_t)python_field(rest, 0) && count < MOST_ARGUMENTS; i++)
        found.at[count++] = py.PyTuple_GetItem(rest, i);
    return found;
}

bool value_is(const PyObject *object, enum value_class class) {
    return object && (uintptr_t)python_field(python_type(object), FLAGS_FIELD) & BIT(class);
}

bool value_is_callable(const PyObject *object) {
    return object && python_field(python_type(object), CALL_FIELD);
}

bool value_has_class_name(const PyObject *object, const char *name) {
    return object && !strcmp(python_type_name(python_type(object)), name);
}

bool value_equals(PyObject *object, const char *text) {
    return value_is(object, A_STR) && (size_t)python_field(object, 0) == strlen(text) &&
           !py.PyUnicode_CompareWithASCIIString(object, text);
}

PyObject *value_first_item(PyObject *tuple) {
    return value_is(tuple, A_TUPLE) && python_field(tuple, 0) ? py.PyTuple_GetItem(tuple, 0) : NULL;
}

/* A lookup by hash could call a key's `__eq__`. With no GIL it is the only safe way all the same. */
PyObject *value_item(PyObject *dict, const char *key) {
    if (!value_is(dict, A_DICT))
        return NULL;
    if (python_layout.is_free_threaded)
        return py.PyDict_GetItemString(dict, key);
    size_t length = strlen(key);
    PyObject *name, *value;
    for (ssize_t position = 0; position < MOST_KEYS && py.PyDict_Next(dict, &position, &name, &value);)
        if (value_is(name, A_STR) && (size_t)python_field(name, 0) == length && value_equals(name, key))
            return value;
    return NULL;
}

PyObject *value_of_class(PyObject *object, const char *name) {
    PyObject *key = object ? py.PyUnicode_InternFromString(name) : NULL;
    PyObject *value = key ? py._PyType_Lookup(python_type(object), key) : NULL;
    py.Py_DecRef(key);
    return value;
}

PyObject *value_attribute(PyObject *object, const char *name) {
    PyObject *key = object ? py.PyUnicode_InternFromString(name) : NULL;
    PyObject *inherited = key ? py._PyType_Lookup(python_type(object), key) : NULL;
    bool is_plain = key && !(inherited && python_field(python_type(inherited), DESCRIPTOR_GET_FIELD));
    PyObject *value = is_plain ? py.PyObject_GenericGetAttr(object, key) : NULL;
    py.PyErr_Clear();
    py.Py_DecRef(key);
    py.Py_DecRef(value); /* The object or its class still has it. */
    return value;
}
