/* The calls that requests are learned from. */
#include "runtimes/python/agent/requests/observer.h"

#include <string.h>

#include "agent/core/lock.h"
#include "runtimes/python/agent/requests/bodies.h"
#include "runtimes/python/agent/requests/pools.h"
#include "runtimes/python/agent/requests/route_table.h"
#include "runtimes/python/agent/stacks.h"

static void route_of_django(struct thread *thread, PyObject *match) {
    web_route(thread, value_attribute(match, "route"));
}

static void route_of_werkzeug(struct thread *thread, PyObject *match) {
    web_route(thread, value_attribute(value_first_item(match), "rule"));
}

/* A mounted application has a route too, but no endpoint, and is left to name its own. */
void observer_route_scope(struct thread *thread, PyObject *scope) {
    PyObject *route = value_item(scope, "route");
    if (!value_attribute(route, "endpoint"))
        return;
    PyObject *pattern = value_attribute(route, "path");
    web_hide_parameters(thread, value_item(scope, "path_params"), pattern);
    web_route(thread, pattern);
}

static void note_framework(struct thread *thread, const struct request *begun, const struct procedure *application) {
    static const char *const FRAMEWORKS[] = {"django", "flask", "starlette", "fastapi"};
    struct web *web = web_of(begun ?: requests_current(thread));
    for (size_t i = 0; web && !web->is_in_framework && i < COUNT_OF(FRAMEWORKS); i++)
        web->is_in_framework = !strcmp(application->text, FRAMEWORKS[i]);
}

static void body_of_werkzeug(struct thread *thread, const struct arguments *arguments) {
    struct web *web = web_of(requests_current(thread));
    if (web)
        web->has_whole_body = value_is(value_attribute(arguments->at[0], "response"), A_LIST);
}

static void make_work(struct thread *thread, const struct arguments *arguments) {
    pools_hand_over(thread, arguments->at[0]);
}

static void begin_work(struct thread *thread, const struct arguments *arguments) {
    pools_take_up(thread, arguments->at[0]);
}

static void end_work(struct thread *thread, PyObject *unused) {
    (void)unused;
    pools_put_down(thread);
}

/* anyio queues a tuple that begins with the context to run in. */
static bool is_queued_work(PyObject *item) {
    return value_has_class_name(value_first_item(item), "_contextvars.Context");
}

static void queue_work(struct thread *thread, const struct arguments *arguments) {
    if (is_queued_work(arguments->at[1]))
        pools_hand_over(thread, arguments->at[1]);
}

static void begin_queued_work(struct thread *thread, PyObject *item) {
    if (is_queued_work(item))
        pools_take_up(thread, item);
}

static void end_queued_work(struct thread *thread, const struct arguments *unused) {
    (void)unused;
    pools_put_down(thread);
}

/* The procedures that are known by name. `after` gets the result, or NULL. */
static const struct landmark {
    const char *program, *name;
    void (*before)(struct thread *thread, const struct arguments *arguments);
    void (*after)(struct thread *thread, PyObject *result);
} LANDMARKS[] = {
    {"", "", NULL, NULL},
    {"django", "BaseHandler.resolve_request", NULL, route_of_django},
    {"werkzeug", "MapAdapter.match", NULL, route_of_werkzeug},
    {"werkzeug", "Response.__call__", body_of_werkzeug, NULL},
    {"concurrent", "_WorkItem.__init__", make_work, NULL},
    {"concurrent", "_WorkItem.run", begin_work, end_work},
    {"asgiref", "_WorkItem.__init__", make_work, NULL},
    {"asgiref", "_WorkItem.run", begin_work, end_work},
    {"queue", "Queue.put", queue_work, NULL},
    {"queue", "Queue.get", end_queued_work, begin_queued_work},
    {"queue", "Queue.task_done", end_queued_work, NULL},
};

_Static_assert(COUNT_OF(LANDMARKS) <= 256 >> LANDMARK_SHIFT, "An entry's number is kept in a procedure's roles.");

static const struct landmark *landmark_of(const struct procedure *procedure) {
    return &LANDMARKS[procedure->roles >> LANDMARK_SHIFT];
}

struct visit {
    uint64_t began;
    struct hold hold;
    struct python_aside aside;
};

static struct visit arrive(struct thread *thread) {
    return (struct visit){ticks(), thread_hold(thread), python_step_aside()};
}

static void depart(struct thread *thread, struct visit visit) {
    python_step_back(visit.aside);
    clock_exclude(thread, visit.began);
    thread_release(thread, visit.hold);
}

void observer_add_role(struct procedure *procedure, enum role role) {
    if ((procedure->roles & role) == role || procedure == &other_procedure)
        return;
    agent_lock();
    procedure->roles |= role;
    procedure_observe(procedure, procedure->roles != WAS_EXAMINED || (procedure->is_request && procedure->awaits));
    if (procedure->is_observed)
        procedure_follow(procedure);
    agent_unlock();
}

static enum role find_roles(struct procedure *procedure, const void *frame, PyObject *code) {
    enum role roles = WAS_EXAMINED;
    for (size_t i = 1; i < COUNT_OF(LANDMARKS); i++)
        if (!strcmp(procedure->text, LANDMARKS[i].program) && !strcmp(procedure_name(procedure), LANDMARKS[i].name))
            roles |= i << LANDMARK_SHIFT;
    if (!(session.options & WEB_REQUESTS))
        return roles;
    struct arguments arguments = value_arguments(frame, code);
    if ((procedure->awaits ? web_find_scope : web_find_environment)(&arguments))
        roles |= SERVES;
    if ((procedure->awaits ? web_find_message : web_find_status)(&arguments))
        roles |= RESPONDS;
    return roles;
}

bool observer_examine(struct thread *thread, struct procedure *procedure, const void *frame, PyObject *code,
                      bool is_call) {
    if (likely(procedure->roles & WAS_EXAMINED))
        return true;
    struct visit visit = arrive(thread);
    /* Whatever `pgm` says, a request is followed into the tasks that it starts, and to the end of its body. */
    if (procedure->resumable || bodies_have_method(procedure_name(procedure)))
        procedure_follow(procedure);
    if (is_call)
        observer_add_role(procedure, find_roles(procedure, frame, code));
    depart(thread, visit);
    return procedure->is_observed;
}

static struct web_call call_of(const struct step *step, const PyObject *environment) {
    struct python_frame frame = {.previous = (uintptr_t)step->key};
    bool has_caller = python_read_frame(&python_layout, frame.previous, &frame);
    if (hooks->marks_by_frame) /* An evaluator has the frame before it is linked to its caller. */
        frame.previous = (uintptr_t)stacks_running_frame();
    while (has_caller && (has_caller = python_read_frame(&python_layout, frame.previous, &frame)) &&
           frame.kind == ENTRY_FRAME)
        continue;
    return (struct web_call){step->procedure, has_caller ? (void *)frame.code : NULL, environment};
}

static bool is_servers_call(const struct web *web, struct web_call call) {
    return web && web->call.application == call.application && web->call.server == call.server;
}

/* A server may start the next request of a connection from inside the one before. */
static struct request *begin_asgi(struct thread *thread, const struct step *step, const struct arguments *arguments) {
    PyObject *scope = web_find_scope(arguments);
    if (!scope)
        return NULL;
    const struct web *outer = web_of(requests_find(coroutines_context(thread, step)));
    if (!outer)
        return web_begin_asgi(thread, call_of(step, scope), scope);
    bool may_be_next = outer->call.application == step->procedure && outer->call.environment != scope;
    return may_be_next && is_servers_call(outer, call_of(step, scope))
               ? web_begin_asgi(thread, call_of(step, scope), scope)
               : NULL;
}

/* A server that calls the application again has done with the last body, though its end was not seen. */
static struct request *begin_wsgi(struct thread *thread, const struct step *step, const struct arguments *arguments) {
    struct request *outer = requests_current(thread);
    const struct web *web = web_of(outer);
    if (web && web->body && is_servers_call(web, call_of(step, NULL)))
        web_end_wsgi(thread, outer);
    PyObject *environment = named_frame_innermost(thread, REQUEST_PROCEDURE) ? NULL : web_find_environment(arguments);
    return environment ? web_begin_wsgi(thread, call_of(step, environment), environment) : NULL;
}

static bool enter_coroutine(struct thread *thread, struct step *step) {
    const struct procedure *procedure = step->procedure;
    if (!step->is_call)
        return coroutines_enter(thread, step);
    struct visit visit = arrive(thread);
    struct arguments arguments = value_arguments(step->key, step->identity);
    struct request *request = procedure->roles & SERVES ? begin_asgi(thread, step, &arguments) : NULL;
    const struct web *web = request ? NULL : web_of(requests_current(thread));
    if (web && !web->is_routed && procedure->roles & SERVES)
        observer_route_scope(thread, web_find_scope(&arguments));
    if (procedure->roles & SERVES)
        note_framework(thread, request, procedure);
    if (web && procedure->roles & RESPONDS)
        web_note_status(thread, &arguments);
    if (procedure->is_request) {
        nodes_publish(thread, step->procedure);
        request = procedure->request ? requests_begin(thread, procedure->request) : NULL;
    }
    depart(thread, visit);
    step->above = request ? request->procedure : NULL;
    bool is_counted = coroutines_enter(thread, step);
    if (is_counted && request)
        thread->context = request->number;
    return is_counted;
}

bool observer_enter(struct thread *thread, struct step *step, enum cost_kind kind) {
    struct procedure *procedure = step->procedure;
    if (!calls_want(thread, procedure))
        return false;
    if (procedure->awaits)
        return enter_coroutine(thread, step);
    const struct landmark *landmark = landmark_of(procedure);
    bool is_observed = landmark->after || (procedure->roles & ENDS_BODY && bodies_may_end(thread, step));
    if (step->is_call && (procedure->roles & (SERVES | RESPONDS) || landmark->before)) {
        struct visit visit = arrive(thread);
        struct arguments arguments = value_arguments(step->key, step->identity);
        struct request *request = procedure->roles & SERVES ? begin_wsgi(thread, step, &arguments) : NULL;
        if (procedure->roles & SERVES)
            note_framework(thread, request, procedure);
        if (procedure->roles & RESPONDS)
            web_note_status(thread, &arguments);
        if (landmark->before)
            landmark->before(thread, &arguments);
        depart(thread, visit);
        if (web_of(request) && calls_enter(thread, request->procedure, request, true, COST_OF_NOTHING)) {
            thread->context = request->number;
            bodies_await(web_of(request), step);
            is_observed = true;
        }
    }
    if (!calls_enter(thread, procedure, step->mark, step->is_call, kind))
        return false;
    thread->top->observed = is_observed;
    return true;
}

void observer_leave(struct thread *thread, const void *frame, enum event_kind how, PyObject *value,
                    const char *exception) {
    const struct landmark *landmark = landmark_of(thread->top->procedure);
    calls_leave_by(thread, how, exception);
    struct visit visit = arrive(thread);
    if (landmark->after)
        landmark->after(thread, how == EVENT_RETURN ? value : NULL);
    bodies_step_ended(thread, frame, how, value);
    depart(thread, visit);
}

void observer_drop_requests(struct thread *thread) {
    while (thread->top != thread->base && thread->top->procedure->kind == REQUEST_PROCEDURE) {
        struct request *request = requests_current(thread);
        if (thread->top->mark == request)
            web_end_wsgi(thread, request);
        else if (!pools_put_down(thread))
            calls_leave(thread);
    }
}

void observer_reset(void) {
    route_table_clear();
    web_unmap();
    if (session.options & WEB_REQUESTS && area_is_mapped())
        route_table_prepare();
}
