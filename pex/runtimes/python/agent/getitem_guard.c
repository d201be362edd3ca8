/* Keeping early releases of CPython 3.11 from running `__getitem__` behind the frame evaluator's back.
 *
 * They specialise `a[b]` into an inline call whatever the evaluator, unless the function's version number is too
 * large for the instruction's 16-bit cache. So each `__getitem__` is given a large one. */
#include "runtimes/python/agent/getitem_guard.h"

#include <stdio.h>

enum { FIRST_SOUND_RELEASE = 7, NAME_FIELD = 2, VERSION_FIELD = 14 };

static PyObject *getitem;

bool getitem_needs_guard(void) {
    unsigned release = 0;
    sscanf(py.runtime, "CPython 3.11.%u", &release);
    if (release < FIRST_SOUND_RELEASE && !getitem)
        getitem = py.PyUnicode_InternFromString("__getitem__");
    return getitem;
}

static void renumber(PyObject *function) {
    /* Other caches tell functions apart by this number. CPython counts up from 1. */
    static uint32_t next = INT32_MAX;
    uint32_t *version = (uint32_t *)((char *)function + py.header_size + VERSION_FIELD * sizeof(void *));
    if (*version <= UINT16_MAX)
        *version = next--;
}

void getitem_guard_function(PyObject *function) {
    if (python_field(function, NAME_FIELD) == getitem)
        renumber(function);
}

void getitem_guard_class(PyObject *names) {
    PyObject *method = py.PyDict_GetItem(names, getitem);
    if (method && python_type(method) == py.PyFunction_Type)
        renumber(method);
}
