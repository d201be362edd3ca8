/* Following the switches of the greenlet package. All of it needs the GIL. */
#pragma once

#include "agent/calls/tasks/greenlets.h"
#include "runtimes/python/agent/hooks.h"

void python_greenlets_watch(PyObject *module, PyObject *class);
/* Whether the program has loaded the package. */
bool python_has_greenlets(void);
bool python_is_greenlet(const PyObject *object);
/* A new reference to one of the package's own attributes, whatever a subclass has put in its place. */
PyObject *python_greenlet_attribute(PyObject *greenlet, const char *name);
/* Whether it is gevent's event loop, which is made by whichever function first needs it, and belongs to none. */
bool python_is_hub(const PyObject *greenlet);
/* Follows the calling thread's switches from now on. If it `has_stack` from before, it may have switched unseen. */
void python_greenlets_follow(struct thread *thread, bool has_stack, const struct entering *entering);
