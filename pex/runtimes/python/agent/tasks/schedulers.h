/* Seeing where tasks are started, below anything that Python code can see. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

typedef int initializer(PyObject *self, PyObject *arguments, PyObject *keywords);

/* Watches the schedulers that are loaded, and those that will be. */
void schedulers_watch(void);
/* For a function that has been met for the first time. Returns whether its package starts tasks for its callers. */
bool schedulers_meet(const char *package);
/* Replaces the `__init__` of a class that is written in C, unless `*real` is set. */
void schedulers_replace_init(PyObject *class, initializer *replacement, initializer **real);
