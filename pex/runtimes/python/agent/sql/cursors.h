/* Timing the statements of Python's database drivers, at the methods of their cursors and connections. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Wraps the class's methods, if it is a driver's. Needs the GIL. */
void cursors_consider(PyObject *class);
