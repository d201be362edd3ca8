/* Looking at the job's objects. No code of the job runs, and nothing in them changes.
 *
 * Every function takes NULL for an object, and every object that it returns is borrowed. The caller has stepped aside.
 */
#pragma once

#include "runtimes/python/agent/api.h"

enum { MOST_ARGUMENTS = 6 };

/* The bits of a class's flags. */
enum value_class { AN_INT = 24, A_LIST, A_TUPLE, SOME_BYTES, A_STR, A_DICT };

/* The first arguments of a call that is beginning, with those of `*args`. NULL follows the last. */
struct arguments {
    PyObject *at[MOST_ARGUMENTS + 2];
};

struct arguments value_arguments(const void *frame, const PyObject *code);
/* What the frame's parameter or variable of that name holds. */
PyObject *value_variable(const void *frame, PyObject *code, const char *name);

bool value_is(const PyObject *object, enum value_class class);
bool value_is_callable(const PyObject *object);
bool value_has_class_name(const PyObject *object, const char *name);
bool value_equals(PyObject *object, const char *text);

PyObject *value_first_item(PyObject *tuple);
PyObject *value_item(PyObject *dict, const char *key);
/* What the object's class or one of its bases has under this name. */
PyObject *value_of_class(PyObject *object, const char *name);
/* NULL too if getting it would call a descriptor. */
PyObject *value_attribute(PyObject *object, const char *name);
