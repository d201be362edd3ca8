/* The hooks for CPython 3.12 and later: sys.monitoring, with callbacks in C. */
#include "python/builtins.h"
#include "python/calibrate.h"
#include "python/hooks.h"
#include "python/names.h"
#include "python/stacks.h"
#include "trace/heap/python.h"
#include "trace/trace.h"

/* None is immortal in these versions, so callbacks return it without a reference. */
#define NONE py._Py_NoneStruct
#define CALLBACK(name)                                                                                                 \
    HOT PyObject *on_##name(PyObject *const *arguments);                                                               \
    static PyObject *name(PyObject *self, PyObject *const *arguments) {                                                \
        (void)self;                                                                                                    \
        if (unlikely(trace_kinds & BIT(EVENT_ALLOC)))                                                                  \
            python_allocator_disown_monitoring(arguments[0], arguments[1]);                                            \
        return on_##name(arguments);                                                                                   \
    }                                                                                                                  \
    HOT PyObject *on_##name(PyObject *const *arguments)

static PyObject *disable;
static bool has_disabled;
static int tool;

/* Code that is not selected stops calling us at that place, and then costs nothing. */
static PyObject *pass_over(const struct procedure *procedure) {
    if (procedure->selected)
        return NONE;
    has_disabled |= !calibrating;
    py.Py_IncRef(disable);
    return disable;
}

HOT PyObject *enter(PyObject *code, bool is_call, bool may_disable) {
    struct thread *thread = this_thread;
    if (unlikely(!thread_is_current(thread)) && !(thread = python_catch_up(&(struct entering){.code = code})))
        return NONE;
    struct procedure *procedure = names_of_code(thread, code, NULL);
    if (unlikely(!calls_want(thread, procedure)))
        return may_disable ? pass_over(procedure) : NONE;
    calls_enter(thread, procedure, code, is_call, is_call ? COST_OF_CALL : COST_OF_RESUME);
    return NONE;
}

static PyObject *leave_unexpected(struct thread *thread, PyObject *code, enum event_kind how, const char *exception) {
    struct procedure *procedure = names_of_code(thread, code, NULL);
    if (!calls_want(thread, procedure))
        return exception ? NONE : pass_over(procedure);
    stacks_rebuild(thread);
    if (thread->top->mark == code)
        calls_leave_by(thread, how, exception);
    return NONE;
}

HOT PyObject *leave(PyObject *code, enum event_kind how, const char *exception) {
    struct thread *thread = python_thread();
    if (unlikely(!thread))
        return NONE;
    if (unlikely(thread->top->mark != code))
        return leave_unexpected(thread, code, how, exception);
    calls_leave_by(thread, how, exception);
    return NONE;
}

CALLBACK(started) {
    return enter(arguments[0], true, true);
}

CALLBACK(resumed) {
    return enter(arguments[0], false, true);
}

CALLBACK(thrown_into) {
    return enter(arguments[0], false, false);
}

CALLBACK(returned) {
    return leave(arguments[0], EVENT_RETURN, NULL);
}

CALLBACK(yielded) {
    return leave(arguments[0], EVENT_YIELD, NULL);
}

CALLBACK(unwound) {
    return leave(arguments[0], EVENT_EXCEPTION, python_type_name(python_type(arguments[2])));
}

CALLBACK(calling) {
    struct thread *thread = python_thread();
    if (likely(thread))
        builtins_enter(thread, arguments[2], arguments[0]);
    return NONE;
}

CALLBACK(called) {
    struct thread *thread = python_thread();
    if (likely(thread))
        builtins_leave(thread, arguments[2], EVENT_RETURN);
    return NONE;
}

CALLBACK(raised) {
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

static void remove_hooks(void) {
    PyObject *monitoring = py.PySys_GetObject("monitoring");
    if (!monitoring)
        return;
    python_succeeded(py.PyObject_CallMethod(monitoring, "set_events", "ii", tool, 0));
    python_succeeded(py.PyObject_CallMethod(monitoring, "free_tool_id", "i", tool));
}

static bool install(void) {
    PyObject *monitoring = py.PySys_GetObject("monitoring");
    /* The ids that are set aside for nobody, so that the program can still use cProfile, coverage or a debugger. */
    for (tool = 4; monitoring && tool >= 3; tool--)
        if (python_succeeded(py.PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "pex")))
            break;
    if (!monitoring || tool < 3)
        return false;
    if (!disable)
        disable = python_attribute(monitoring, "DISABLE");
    PyObject *numbers = python_attribute(monitoring, "events");
    long wanted = 0;
    bool working = true;
    for (const struct monitored *event = EVENTS; working && event < EVENTS + COUNT_OF(EVENTS); event++)
        if (!event->for_builtins || session.options & COUNT_BUILTINS) {
            long number = python_number(numbers, event->name);
            working = python_succeeded(
                py.PyObject_CallMethod(monitoring, "register_callback", "ilO", tool, number, callable_for(event)));
            wanted |= number;
        }
    py.Py_DecRef(numbers);
    working = working && python_succeeded(py.PyObject_CallMethod(monitoring, "set_events", "il", tool, wanted));
    if (has_disabled) /* Under another session's selection, perhaps. */
        has_disabled = !python_succeeded(py.PyObject_CallMethod(monitoring, "restart_events", NULL));
    if (!working)
        remove_hooks();
    return working;
}

static const void *mark_of(PyObject *frame, PyObject *code) {
    (void)frame;
    return code;
}

static PyObject *first_argument(void *call) {
    (void)call;
    PyObject *frame = py.PyEval_GetFrame(), *self = frame ? py.PyFrame_GetVarString(frame, "self") : NULL;
    py.PyErr_Clear();
    return self;
}

const struct python_hooks monitoring_hooks = {install, remove_hooks, mark_of, first_argument, .enters_in_callee = true};
