/* Timing the statements of Python's database drivers, at the methods of their cursors and connections. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Both need the GIL. */
bool cursors_prepare(void);
/* Wraps the class's methods, if it is a driver's. */
void cursors_consider(PyObject *class);
