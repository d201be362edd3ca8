/* The body of a WSGI response. Its request lasts until the server has taken all of it, and has closed it. */
#pragma once

#include "agent/calls/tasks/coroutines.h"
#include "runtimes/python/agent/requests/web.h"

/* The outermost call of an application is beginning. If it is a generator, it is its own body. */
void bodies_await(struct web *web, const struct step *step);
/* For a step of a procedure that may be a body's. Returns whether the request may end with it. */
bool bodies_may_end(struct thread *thread, const struct step *step);
/* For such a step or the application's call, which has been left. `value` is NULL after an exception. */
void bodies_step_ended(struct thread *thread, const void *frame, enum event_kind how, PyObject *value);

/* Whether a procedure of this name could be the one that ends a body. */
bool bodies_have_method(const char *qualified_name);
