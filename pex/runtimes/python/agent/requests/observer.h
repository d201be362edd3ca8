/* The calls that requests are learned from.
 *
 * In a session with `requests`, the first call of each procedure is examined. One that has a role stays observed, and
 * so off the quick routes. An application is known by its arguments, whatever it and they are called. */
#pragma once

#include "agent/calls/tasks/coroutines.h"
#include "runtimes/python/agent/api.h"

enum role {
    WAS_EXAMINED = 1 << 0,
    SERVES = 1 << 1,   /* An application or middleware. */
    RESPONDS = 1 << 2, /* `start_response` or `send`. */
    ENDS_BODY = 1 << 3,
    LANDMARK_SHIFT = 4, /* The bits from here on have the number of an entry of observer.c's table. */
};

/* For a step of a procedure that `is_observed`. Returns whether it still is. */
bool observer_examine(struct thread *thread, struct procedure *procedure, const void *frame, PyObject *code,
                      bool is_call);
void observer_add_role(struct procedure *procedure, enum role role);
/* Gives the request in progress the route that Starlette has noted in its scope, if any. */
void observer_route_scope(struct thread *thread, PyObject *scope);

/* Enters such a step, in place of `calls_enter` or `coroutines_enter`. False if it is not counted. */
bool observer_enter(struct thread *thread, struct step *step, enum cost_kind kind);
/* Leaves the frame on top, which is `observed`. `value` is what it has returned. */
void observer_leave(struct thread *thread, const void *frame, enum event_kind how, PyObject *value,
                    const char *exception);
/* For a frame that is ending, and is not on top: pops the requests' frames that it has left above itself. */
void observer_drop_requests(struct thread *thread);

/* When the hooks go in for a session, and when they have come out for good. */
void observer_reset(void);
