/* WSGI and ASGI requests: their beginning, their names and their status. */
#pragma once

#include "agent/calls/requests/requests.h"
#include "runtimes/python/agent/requests/values.h"
#include "runtimes/python/common/routes.h"

/* What tells the server's call of an application from the calls that middleware makes. */
struct web_call {
    const struct procedure *application;
    const void *server; /* The code that called it. */
    const void *environment;
};

/* What a web request has beyond its `struct request`. Its pointers into the job are only ever compared. */
struct web {
    struct web_call call;
    bool is_routed, is_missing;
    bool is_in_framework; /* It has reached one that has routes, so its path may hold their parameters. */
    bool has_whole_body;  /* The framework has said that its response is not streamed. */
    size_t nodes_before;
    /* For a WSGI request whose application has returned: see bodies.c. */
    bool ends_with_server; /* `last_frame` is the server's, so what it returns is no body. */
    const void *body, *last_frame;
    const struct procedure *last_procedure;
    char method[24], path[2 * ROUTE_SIZE], folded[ROUTE_SIZE];
};

/* NULL if the request is NULL, or no web request. */
struct web *web_of(const struct request *request);
/* The request in progress that has this environment or scope, or NULL. It looks at them all. */
struct request *web_with(const PyObject *environment);

/* The environment or the scope among the arguments, if they look like those of an application. */
PyObject *web_find_environment(const struct arguments *arguments);
PyObject *web_find_scope(const struct arguments *arguments);
/* The status line among the arguments of `start_response`, or the message among those of `send`. */
PyObject *web_find_status(const struct arguments *arguments);
PyObject *web_find_message(const struct arguments *arguments);

/* Each is NULL if the call is no request. The caller pushes the request's frame, and sets the context. */
struct request *web_begin_wsgi(struct thread *thread, struct web_call call, PyObject *environment);
struct request *web_begin_asgi(struct thread *thread, struct web_call call, PyObject *scope);

/* For the request in progress, if it has no route yet. A pattern that is no string is ignored. */
void web_route(struct thread *thread, PyObject *pattern);
/* Takes out of the path the values in this dict that the pattern does not name: those of a mount's or a prefix's. */
void web_hide_parameters(struct thread *thread, PyObject *parameters, PyObject *pattern);
void web_note_status(struct thread *thread, const struct arguments *arguments);

/* The frame of a WSGI request, if it is on this thread's stack. */
struct frame *web_frame(const struct thread *thread, const struct request *request);
/* Ends a WSGI request, and takes its frame out of the stack. */
void web_end_wsgi(struct thread *thread, struct request *request);

void web_unmap(void);
