/* The events of a DB-API driver's `commit` method. Both functions need the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

bool python_commits_prepare(void);
/* Makes each call of the class's `commit` a commit, if it is a connection. */
void python_commits_consider(PyObject *class);
