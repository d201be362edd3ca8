/* Standing in for a driver's `commit` method, below anything that Python code can see. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Every calling convention of CPython's fits this one. */
typedef PyObject *any_method(void *, void *, void *, void *, void *);

bool methods_prepare(void);
/* Makes each call of it a commit, if it is a function of Python's or Cython's, or a method in C. */
void methods_trace(PyObject *method);
/* Changes a pointer that may be read-only. */
void methods_replace(void **slot, void *value);
/* Replaces the C function behind a module's function, unless `*real` is set. */
void methods_replace_function(PyObject *module, const char *name, any_method *replacement, any_method **real);
