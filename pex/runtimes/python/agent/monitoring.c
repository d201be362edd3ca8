/* The hooks for CPython 3.12 and later: sys.monitoring, with callbacks in C.
 *
 * A frame evaluator would run into these versions' limit on C recursion. */
#include "agent/calls/quick.h"
#include "agent/events/trace.h"
#include "runtimes/python/agent/builtins.h"
#include "runtimes/python/agent/calibrate.h"
#include "runtimes/python/agent/heap/allocator.h"
#include "runtimes/python/agent/hooks.h"
#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/observer.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/coroutines.h"
#include "runtimes/python/agent/tool_id.h"

/* None is immortal in these versions, so callbacks return it without a reference. */
#define NONE py._Py_NoneStruct
/* `quickly` takes the usual event by `thread` and `route`, if it can. `from_extension` does the work for an event that
 * an extension fired. */
#define CALLBACK(name, is_leaving, quickly, from_extension)                                                            \
    HOT PyObject *on_##name(PyObject *const *arguments);                                                               \
    static __attribute__((noinline)) PyObject *name##_fully(PyObject *const *arguments) {                              \
        if (unlikely(!is_interpreted(arguments[0])))                                                                   \
            return from_extension, answer_extension();                                                                 \
        if (unlikely(python_heap_is_followed))                                                                         \
            python_allocator_disown(arguments[1]);                                                                     \
        return on_##name(arguments);                                                                                   \
    }                                                                                                                  \
    HOT PyObject *name##_by(struct thread *thread, enum route route, PyObject *const *arguments) {                     \
        (void)thread, (void)route;                                                                                     \
        return likely(quickly) ? NONE : name##_fully(arguments);                                                       \
    }                                                                                                                  \
    QUICK_ROUTES(PyObject *, name, is_leaving, (PyObject *const *arguments), arguments)                                \
    static PyObject *name(PyObject *self, PyObject *const *arguments) {                                                \
        (void)self;                                                                                                    \
        return name##_by_route(arguments);                                                                             \
    }                                                                                                                  \
    HOT PyObject *on_##name(PyObject *const *arguments)

static PyObject *disable;
static int tool = NO_TOOL;

/* From 3.13 an extension can fire events too, as Cython's code does with `profile=True`. It has no frame, and gives any
 * object as its code. Only code that the interpreter has run under monitoring has `_co_monitoring`. */
HOT bool is_interpreted(const PyObject *code) {
    enum { MONITORING_FIELD = 20 };
    return likely(python_type(code) == py.PyCode_Type) &&
           (likely(python_field(code, MONITORING_FIELD)) || py.minor == 12);
}

/* Cython resumes a generator that is thrown into with the exception already set. Any result would then be turned into
 * a SystemError. With none, the exception takes its course from the same place. */
static PyObject *answer_extension(void) {
    return py.PyErr_Occurred() ? NULL : NONE;
}

/* An extension may make a new code object for each call, so its frames are marked by their procedure. */
static __attribute__((noinline)) void enter_extension(PyObject *code, bool is_call) {
    struct thread *thread = python_type(code) == py.PyCode_Type ? python_thread() : NULL;
    struct procedure *procedure = thread ? names_of_code(thread, code, NONE) : NULL;
    if (procedure && calls_want(thread, procedure))
        calls_enter(thread, procedure, procedure, is_call, is_call ? COST_OF_CALL : COST_OF_RESUME);
}

static __attribute__((noinline)) void leave_extension(PyObject *code, enum event_kind how, const char *exception) {
    struct thread *thread = python_type(code) == py.PyCode_Type ? python_thread() : NULL;
    const struct procedure *procedure = thread ? names_peek(code) : NULL;
    if (procedure && thread->top->mark == procedure)
        calls_leave_by(thread, how, exception);
}

HOT const char *exception_name(const PyObject *exception) {
    return python_type_name(python_type(exception));
}

/* Code that is not selected stops calling us from that instruction, and then costs nothing. */
static PyObject *pass_over(const struct procedure *procedure) {
    if (procedure->selected)
        return NONE;
    if (!calibrating)
        tool_id_note_disabled();
    py.Py_IncRef(disable);
    return disable;
}

HOT bool enter_quickly(struct thread *thread, enum route route, PyObject *code, bool is_call) {
    struct procedure *procedure;
    return likely(is_interpreted(code)) && likely(procedure = names_peek(code)) &&
           quick_enter(thread, route, procedure, code, is_call, is_call ? COST_OF_CALL : COST_OF_RESUME);
}

HOT PyObject *enter(PyObject *code, bool is_call, bool may_disable) {
    struct thread *thread = this_thread;
    if (unlikely(!thread_is_current(thread)) && !(thread = python_catch_up(&(struct entering){.code = code})))
        return NONE;
    struct procedure *procedure = names_of_code(thread, code, NULL);
    if (unlikely(procedure->is_observed) &&
        observer_examine(thread, procedure, stacks_running_frame(), code, is_call)) {
        const void *mark = procedure->awaits ? coroutine_mark(code) : code;
        observer_enter(thread, &(struct step){stacks_running_frame(), code, mark, procedure, is_call, NULL},
                       is_call ? COST_OF_CALL : COST_OF_RESUME);
        return NONE;
    }
    if (procedure->awaits && procedure->selected) {
        coroutines_enter(thread,
                         &(struct step){stacks_running_frame(), code, coroutine_mark(code), procedure, is_call, NULL});
        return NONE;
    }
    if (unlikely(!calls_want(thread, procedure)))
        return may_disable ? pass_over(procedure) : NONE;
    calls_enter(thread, procedure, code, is_call, is_call ? COST_OF_CALL : COST_OF_RESUME);
    return NONE;
}

/* `value` is what the code yields, returns or raises. False if the code is not on top of the stack. */
HOT bool leave_top(struct thread *thread, PyObject *code, enum event_kind how, const PyObject *value) {
    const char *exception = how == EVENT_EXCEPTION ? exception_name(value) : NULL;
    if (likely(thread->top->mark == code) && likely(!thread->top->observed))
        calls_leave_by(thread, how, exception);
    else if (thread->top->mark == code)
        observer_leave(thread, stacks_running_frame(), how, (PyObject *)value, exception);
    else if (thread->top->mark != coroutine_mark(code))
        return false;
    else if (how == EVENT_YIELD)
        python_coroutine_yielded(thread, stacks_running_frame(), code, value);
    else
        coroutines_end(thread, stacks_running_frame(), how, exception);
    return true;
}

static PyObject *leave_unexpected(struct thread *thread, PyObject *code, enum event_kind how, const PyObject *value) {
    struct procedure *procedure = names_of_code(thread, code, NULL);
    if (!calls_want(thread, procedure))
        return how == EVENT_EXCEPTION ? NONE : pass_over(procedure);
    observer_drop_requests(thread);
    if (!leave_top(thread, code, how, value)) {
        stacks_rebuild(thread);
        leave_top(thread, code, how, value);
    }
    return NONE;
}

HOT PyObject *leave(PyObject *const *arguments, enum event_kind how) {
    struct thread *thread = python_thread();
    return unlikely(!thread) || likely(leave_top(thread, arguments[0], how, arguments[2]))
               ? NONE
               : leave_unexpected(thread, arguments[0], how, arguments[2]);
}

CALLBACK(started, false, enter_quickly(thread, route, arguments[0], true), enter_extension(arguments[0], true)) {
    return enter(arguments[0], true, true);
}

CALLBACK(resumed, false, enter_quickly(thread, route, arguments[0], false), enter_extension(arguments[0], false)) {
    return enter(arguments[0], false, true);
}

CALLBACK(thrown_into, false, false, enter_extension(arguments[0], false)) {
    return enter(arguments[0], false, false);
}

CALLBACK(returned, true, quick_leave(thread, route, arguments[0], EVENT_RETURN),
         leave_extension(arguments[0], EVENT_RETURN, NULL)) {
    return leave(arguments, EVENT_RETURN);
}

CALLBACK(yielded, true, quick_leave(thread, route, arguments[0], EVENT_YIELD),
         leave_extension(arguments[0], EVENT_YIELD, NULL)) {
    return leave(arguments, EVENT_YIELD);
}

CALLBACK(unwound, true,
         route != BY_TRACE && !python_heap_is_followed && quick_leave(thread, route, arguments[0], EVENT_EXCEPTION),
         leave_extension(arguments[0], EVENT_EXCEPTION, exception_name(arguments[2]))) {
    return leave(arguments, EVENT_EXCEPTION);
}

CALLBACK(calling, false, false, (void)0) {
    struct thread *thread = python_thread();
    if (likely(thread))
        builtins_enter(thread, arguments[2], arguments[0]);
    return NONE;
}

CALLBACK(called, false, false, (void)0) {
    struct thread *thread = python_thread();
    if (likely(thread))
        builtins_leave(thread, arguments[2], EVENT_RETURN);
    return NONE;
}

CALLBACK(raised, false, false, (void)0) {
    struct thread *thread = python_thread();
    if (likely(thread))
        builtins_leave(thread, arguments[2], EVENT_EXCEPTION);
    return NONE;
}

static const struct monitored {
    const char *name;
    python_callback *callback;
    bool for_builtins;
} EVENTS[] = {
    {"PY_START", started, false},   {"PY_RESUME", resumed, false}, {"PY_THROW", thrown_into, false},
    {"PY_RETURN", returned, false}, {"PY_YIELD", yielded, false},  {"PY_UNWIND", unwound, false},
    {"CALL", calling, true},        {"C_RETURN", called, true},    {"C_RAISE", raised, true},
};

static PyObject *callable_for(const struct monitored *event) {
    /* Never freed: a callback takes the hooks out while the interpreter is still calling it. */
    static PyObject *made[COUNT_OF(EVENTS)];
    PyObject **callable = &made[event - EVENTS];
    return *callable = *callable ?: python_callable(event->callback);
}

static bool register_callback(PyObject *monitoring, const struct monitored *event, PyObject *callback, long *events) {
    PyObject *numbers = python_attribute(monitoring, "events");
    long number = python_number(numbers, event->name);
    py.Py_DecRef(numbers);
    *events |= number;
    return python_succeeded(py.PyObject_CallMethod(monitoring, "register_callback", "ilO", tool, number, callback));
}

/* The id's next owner must find nothing of ours. */
static void remove_hooks(void) {
    PyObject *monitoring = py.PySys_GetObject("monitoring");
    if (!monitoring || tool == NO_TOOL)
        return;
    tool_id_watch(NULL);
    python_succeeded(py.PyObject_CallMethod(monitoring, "set_events", "ii", tool, 0));
    for (const struct monitored *event = EVENTS; event < EVENTS + COUNT_OF(EVENTS); event++)
        register_callback(monitoring, event, NONE, &(long){0});
    tool_id_free(monitoring);
    tool = NO_TOOL;
}

static bool install(void);

/* No Python code runs in between, so no call is missed. */
static void move_to_another_id(void) {
    remove_hooks();
    if (!install())
        python_give_up();
}

static bool install(void) {
    PyObject *monitoring = py.PySys_GetObject("monitoring");
    if (!monitoring || (tool = tool_id_take(monitoring)) == NO_TOOL)
        return false;
    if (!disable)
        disable = python_attribute(monitoring, "DISABLE");
    long wanted = 0;
    bool working = true;
    for (const struct monitored *event = EVENTS; working && event < EVENTS + COUNT_OF(EVENTS); event++)
        if (!event->for_builtins || session.options & COUNT_BUILTINS)
            working = register_callback(monitoring, event, callable_for(event), &wanted);
    working = working && python_succeeded(py.PyObject_CallMethod(monitoring, "set_events", "il", tool, wanted));
    if (working)
        tool_id_watch(move_to_another_id);
    else
        remove_hooks();
    return working;
}

static PyObject *first_argument(void *call) {
    (void)call;
    PyObject *frame = py.PyEval_GetFrame(), *self = frame ? py.PyFrame_GetVarString(frame, "self") : NULL;
    py.PyErr_Clear();
    return self;
}

const struct python_hooks monitoring_hooks = {install, remove_hooks, first_argument, .enters_in_callee = true};
