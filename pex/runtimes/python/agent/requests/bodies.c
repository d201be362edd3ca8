/* The body of a WSGI response.
 *
 * The request's frame stays on the stack while the server sends a body that is streamed. One procedure of the body is
 * observed, as its end is the request's. If none is seen, the request ends with the server's function. */
#include "runtimes/python/agent/requests/bodies.h"

#include <string.h>

#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/observer.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/coroutines.h"

/* Fields of a function. */
enum { GLOBALS_FIELD = 0, CODE_FIELD = 4 };

/* In the order of preference. */
static const char *const METHODS[] = {"close", "__next__", "__iter__"};

static const char *method_name(const char *qualified_name) {
    const char *dot = strrchr(qualified_name, '.');
    return dot ? dot + 1 : "";
}

static bool is_method(const struct procedure *procedure, const char *name) {
    return !strcmp(method_name(procedure_name(procedure)), name);
}

bool bodies_have_method(const char *qualified_name) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (!strcmp(method_name(qualified_name), METHODS[i]))
            return true;
    return false;
}

void bodies_await(struct web *web, const struct step *step) {
    web->last_frame = step->key;
    web->last_procedure = step->procedure;
    if (step->procedure->resumable) {
        web->body = step->key;
        observer_add_role(step->procedure, ENDS_BODY);
    }
}

/* Django says so of each response, and Werkzeug wraps even a list in an iterator of its own. */
static bool is_whole(const struct web *web, PyObject *body) {
    return value_is(body, A_LIST) || value_is(body, A_TUPLE) || value_is(body, SOME_BYTES) ||
           body == py._Py_NoneStruct || value_has_class_name(body, "list_iterator") ||
           value_has_class_name(body, "tuple_iterator") || value_of_class(body, "streaming") == py._Py_FalseStruct ||
           (web->has_whole_body && value_has_class_name(body, "ClosingIterator"));
}

/* False if the request ends now. */
static bool follow(struct thread *thread, struct web *web, PyObject *body) {
    if (is_whole(web, body))
        return false;
    struct python_frame frame = {0};
    web->body = body;
    web->last_frame = python_type(body) == py.PyGen_Type ? python_frame_of_coroutine(body) : NULL;
    if (web->last_frame && !python_read_frame(&python_layout, (uintptr_t)web->last_frame, &frame))
        return false;
    for (size_t i = 0; !frame.code && i < COUNT_OF(METHODS); i++) {
        PyObject *method = value_of_class(body, METHODS[i]);
        if (method && python_type(method) == py.PyFunction_Type) {
            frame.code = (uintptr_t)python_field(method, CODE_FIELD);
            frame.globals = (uintptr_t)python_field(method, GLOBALS_FIELD);
        }
    }
    struct procedure *last = frame.code ? names_of_code(thread, (void *)frame.code, (void *)frame.globals) : NULL;
    if (last)
        observer_add_role(last, ENDS_BODY);
    web->last_procedure = last;
    return last || !has_pgm(); /* The end of a function that `pgm` leaves out is not seen. */
}

bool bodies_may_end(struct thread *thread, const struct step *step) {
    struct web *web = web_of(requests_current(thread));
    if (!web || !web->body || web->last_procedure != step->procedure)
        return false;
    if (!web->last_frame && step->is_call && value_arguments(step->key, step->identity).at[0] == web->body)
        web->last_frame = step->key;
    return web->last_frame == step->key;
}

void bodies_step_ended(struct thread *thread, const void *frame, enum event_kind how, PyObject *value) {
    struct request *request = requests_current(thread);
    struct web *web = web_of(request);
    if (!web || web->last_frame != frame || how == EVENT_YIELD)
        return;
    const struct procedure *procedure = web->last_procedure;
    web->last_frame = NULL;
    bool has_result = how == EVENT_RETURN && !procedure->resumable && !web->ends_with_server;
    if (has_result && web->body && is_method(procedure, "__next__"))
        return;
    if (!has_result || (web->body && !is_method(procedure, "__iter__")) || !follow(thread, web, value))
        web_end_wsgi(thread, request);
}
