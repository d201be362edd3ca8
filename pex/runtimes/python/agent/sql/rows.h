/* Counting the rows that `executemany` is given. All of it needs the GIL, and no exception set. */
#pragma once

#include "runtimes/python/agent/api.h"

/* The size of a container that is written in C, and 1 for anything else or for NULL. */
uint32_t rows_in(PyObject *rows);
/* If `rows` is an iterator, returns another that passes its rows on and counts them in a new `*counter`. Else NULL. */
PyObject *rows_counting(PyObject *rows, PyObject **counter);
/* How many rows have followed the first. 0 if `counter` is NULL. */
uint32_t rows_after_first(PyObject *counter);
