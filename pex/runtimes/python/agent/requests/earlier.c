/* Web requests that were in progress when the hooks went in. */
#include "runtimes/python/agent/requests/earlier.h"

#include <string.h>

#include "runtimes/python/agent/requests/bodies.h"
#include "runtimes/python/agent/requests/observer.h"
#include "runtimes/python/agent/stacks.h"

static void keep(PyObject **place, PyObject *object) {
    py.Py_IncRef(*place = object);
}

static bool is_environment(PyObject *object) {
    return value_is(object, A_DICT) && value_item(object, "REQUEST_METHOD");
}

/* A server keeps the environment in a variable, or in an attribute of its handler. */
static PyObject *environment_of_server(const void *frame, PyObject *code) {
    PyObject *environment = value_variable(frame, code, "environ");
    if (!environment)
        environment = value_attribute(value_variable(frame, code, "self"), "environ");
    return is_environment(environment) ? environment : NULL;
}

/* Whether the frame makes a part of a body, or sends one. */
static bool streams(const void *frame, PyObject *code) {
    struct python_frame head;
    char name[16];
    python_copy_attribute(code, "co_name", name, sizeof name);
    return !strcmp(name, "__next__") || !strcmp(name, "write") ||
           (python_read_frame(&python_layout, (uintptr_t)frame, &head) && head.kind == GENERATOR_FRAME &&
            python_type((PyObject *)((const char *)frame - python_layout.at.generator_frame)) == py.PyGen_Type);
}

void earlier_examine(struct earlier_request *found, const void *frame, PyObject *code) {
    if (!(session.options & WEB_REQUESTS) || found->of_framework)
        return;
    struct arguments arguments = value_arguments(frame, code);
    if (!found->frame) {
        PyObject *environment = web_find_environment(&arguments), *scope = web_find_scope(&arguments);
        bool is_streaming = !environment && !scope && found->caller && streams(frame, code) &&
                            (environment = environment_of_server(found->caller, found->caller_code));
        if (!environment && !scope) {
            *found = (struct earlier_request){.caller = frame, .caller_code = code};
            return;
        }
        *found = (struct earlier_request){
            .frame = is_streaming ? found->caller : frame, .is_asgi = !environment, .is_streaming = is_streaming};
        keep(&found->environment, environment ?: scope);
    }
    for (PyObject *const *at = arguments.at; *at && !found->of_framework; at++)
        if (value_has_class_name(*at, "WSGIRequest") || value_has_class_name(*at, "ASGIRequest"))
            keep(&found->of_framework, *at);
}

void earlier_free(struct earlier_request *found) {
    py.Py_DecRef(found->environment);
    py.Py_DecRef(found->of_framework);
}

/* The route of Django, Flask or Starlette, which have probably found it by now. */
static PyObject *find_route(struct thread *thread, const struct earlier_request *found) {
    PyObject *of_werkzeug = value_item(found->environment, "werkzeug.request");
    web_of(requests_current(thread))->is_in_framework =
        found->of_framework || of_werkzeug || value_item(found->environment, "app");
    if (found->is_asgi)
        observer_route_scope(thread, found->environment);
    return value_attribute(value_attribute(found->of_framework, "resolver_match"), "route")
               ?: value_attribute(value_attribute(of_werkzeug, "url_rule"), "rule");
}

/* NULL if the call is no request, or is not to be counted. */
static struct request *begin(struct thread *thread, const struct earlier_request *found, const struct step *step,
                             const void *server) {
    if (found->is_asgi != step->procedure->awaits || !requests_count_earlier() || has_trigger())
        return NULL;
    observer_add_role(step->procedure, found->is_streaming ? ENDS_BODY : SERVES);
    struct web_call call = {step->procedure, server, found->environment};
    struct request *request = (found->is_asgi ? web_begin_asgi : web_begin_wsgi)(thread, call, found->environment);
    if (!web_of(request))
        return NULL;
    request->is_earlier = true;
    thread->context = request->number;
    web_route(thread, find_route(thread, found));
    thread->context = request->outer;
    return request;
}

/* A coroutine that is running has no entry in the table of tasks to carry its request, so that is only counted. */
void earlier_adopt(struct thread *thread, const struct earlier_request *found, const struct step *step,
                   const void *server) {
    struct request *request = web_with(found->environment) ? NULL : begin(thread, found, step, server);
    struct frame *caller = thread->top;
    if (request)
        calls_adopt(thread, request->procedure, request);
    bool is_counted = thread->top != caller;
    if (is_counted) {
        thread->top->node->calls++;
        thread->context = request->number;
    }
    if (is_counted && found->is_asgi) {
        requests_end(thread, request, thread->top);
        calls_pop(thread);
    }
    calls_adopt(thread, step->procedure, step->mark);
    if (is_counted && !found->is_asgi && thread->top->mark == step->mark) {
        bodies_await(web_of(request), step);
        web_of(request)->ends_with_server = found->is_streaming;
        thread->top->observed = true;
    }
}

/* Middleware may run the rest of the application in a task of its own, which is younger and so is met later. */
uint64_t earlier_resume(struct thread *thread, const struct earlier_request *found, struct step *step,
                        const void *server) {
    struct request *request = web_with(found->environment);
    if (!request && (request = begin(thread, found, step, server)))
        step->above = request->procedure;
    return request ? request->number : 0;
}
