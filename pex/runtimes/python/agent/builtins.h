/* Calls of Python's C functions, for `builtins = true`. */
#pragma once

#include "agent/calls/calls.h"
#include "runtimes/python/agent/api.h"

/* `caller` is the mark of the Python frame that makes the call. Anything but a C function or method is passed over. */
void builtins_enter(struct thread *thread, PyObject *callable, const void *caller);
void builtins_leave(struct thread *thread, PyObject *callable, enum event_kind how);
/* Gives a C function its procedure beforehand. */
void builtins_remember(const struct method_definition *method, struct procedure *procedure);
