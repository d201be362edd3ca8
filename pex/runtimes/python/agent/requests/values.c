/* Looking at the job's objects. */
#include "runtimes/python/agent/requests/values.h"

#include <string.h>

#include "runtimes/python/agent/stacks.h"

/* Fields of a class. */
enum { CALL_FIELD = 14, FLAGS_FIELD = 19, DESCRIPTOR_GET_FIELD = 32 };
/* Numbers in a code object, counted from its first line. In 3.11 the flags lie one further back. */
enum { CODE_FLAGS = -5, POSITIONAL_COUNT = -4, KEYWORD_ONLY_COUNT = -2 };
enum { HAS_REST_FLAG = 4 };
/* A WSGI environment may begin with a copy of the process's. */
enum { MOST_KEYS = 2048 };

/* An argument that an inner function uses is in a cell by now. */
static PyObject *variable(const void *frame, size_t index) {
    const uintptr_t *variables = (const uintptr_t *)((const char *)frame + python_layout.at.localsplus);
    PyObject *value = (PyObject *)(variables[index] & ~REFERENCE_TAGS);
    return value && python_type(value) == py.PyCell_Type ? python_field(value, 0) : value;
}

/* One procedure may stand for code objects with different parameters, so these are read from the code each time. */
struct arguments value_arguments(const void *frame, const PyObject *code) {
    const int32_t *numbers = (const int32_t *)((const char *)code + python_layout.at.firstlineno);
    size_t positional = numbers[POSITIONAL_COUNT], count = 0;
    struct arguments found = {0};
    for (; count < positional && count < MOST_ARGUMENTS; count++)
        found.at[count] = variable(frame, count);
    bool has_rest = numbers[CODE_FLAGS - (py.minor == 11)] & HAS_REST_FLAG;
    PyObject *rest = has_rest ? variable(frame, positional + numbers[KEYWORD_ONLY_COUNT]) : NULL;
    for (size_t i = 0; value_is(rest, A_TUPLE) && i < (size_t)python_field(rest, 0) && count < MOST_ARGUMENTS; i++)
        found.at[count++] = py.PyTuple_GetItem(rest, i);
    return found;
}

/* The tuple of all the variables' names lies two words before the file's name. */
PyObject *value_variable(const void *frame, PyObject *code, const char *name) {
    PyObject *names = *(PyObject **)((char *)code + python_layout.at.filename - 2 * WORD);
    for (size_t index = 0; index < (size_t)python_field(names, 0); index++)
        if (value_equals(py.PyTuple_GetItem(names, index), name))
            return variable(frame, index);
    return NULL;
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
    return object ? python_class_attribute(python_type(object), name) : NULL;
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
