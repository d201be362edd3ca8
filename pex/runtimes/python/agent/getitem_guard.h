/* Keeping early releases of CPython 3.11 from running `__getitem__` behind the frame evaluator's back. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Whether this is such a release. Ask before using the other two. */
bool getitem_needs_guard(void);
/* For a function that is about to run. */
void getitem_guard_function(PyObject *function);
/* For the local names of a frame that has just run. They may be a class body's. */
void getitem_guard_class(PyObject *names);
