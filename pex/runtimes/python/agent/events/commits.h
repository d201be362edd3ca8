/* The events of a DB-API driver's `commit` method. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Makes each call of the class's `commit` a commit, if it is a connection. Needs the GIL. */
void python_commits_consider(PyObject *class);
