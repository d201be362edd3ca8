/* Following the switches of the greenlet package, through a trace function that the program cannot see.
 *
 * A thread has one trace function. Ours holds the program's as its `self`, and calls it. `gettrace` and `settrace` are
 * replaced by functions that put it in and take it out. After the session, ours leaves at its thread's next switch. */
#include "runtimes/python/agent/tasks/greenlets.h"

#include <string.h>

#include "runtimes/python/agent/events/methods.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/schedulers.h"

enum { SELF_FIELD = 1, VECTORCALL_FIELD = 4, NUMBER_METHODS_FIELD = 10, BOOL_METHOD = 9 };

static PyObject *greenlet_module, *greenlet_class;
static any_method *real_gettrace, *real_settrace;
static initializer *real_init;

static PyObject *trace(PyObject *self, PyObject *const *arguments);

static bool is_ours(const PyObject *function) {
    return python_type(function) == py.PyCFunction_Type && python_field(function, VECTORCALL_FIELD) == trace;
}

/* Takes a reference to a trace function, and gives one to the program's own. */
static PyObject *unwrap(PyObject *function) {
    if (!function || !is_ours(function))
        return function;
    PyObject *theirs = python_field(function, SELF_FIELD);
    py.Py_IncRef(theirs);
    py.Py_DecRef(function);
    return theirs;
}

/* Returns the former one, as `settrace` does. */
static PyObject *set_trace(PyObject *function) {
    PyObject *arguments = py.Py_BuildValue("(O)", function);
    PyObject *former = arguments ? real_settrace(greenlet_module, arguments, NULL, NULL, NULL) : NULL;
    py.Py_DecRef(arguments);
    return former;
}

/* Returns whether it had to be put in. */
static bool follow(void) {
    PyObject *theirs = greenlet_class ? real_gettrace(greenlet_module, NULL, NULL, NULL, NULL) : NULL;
    PyObject *ours = theirs && !is_ours(theirs) ? python_callable(trace) : NULL;
    if (ours) {
        py.Py_IncRef(theirs);
        ((PyObject **)((char *)ours + py.header_size))[SELF_FIELD] = theirs;
        python_succeeded(set_trace(ours));
    }
    py.Py_DecRef(ours);
    py.Py_DecRef(theirs);
    return ours;
}

static void follow_aside(void) {
    struct python_aside aside = python_step_aside();
    follow();
    python_step_back(aside);
}

static PyObject *gettrace(void *module, void *unused, void *a, void *b, void *c) {
    return unwrap(real_gettrace(module, unused, a, b, c));
}

static PyObject *settrace(void *module, void *arguments, void *a, void *b, void *c) {
    PyObject *former = unwrap(real_settrace(module, arguments, a, b, c));
    if (former && python_is_counting())
        follow_aside();
    return former;
}

/* A subclass may have a truth of its own. */
static bool is_alive(PyObject *greenlet) {
    int (**methods)(PyObject *) = python_field(greenlet_class, NUMBER_METHODS_FIELD);
    return methods[BOOL_METHOD](greenlet);
}

static void switch_stacks(struct thread *thread, PyObject *origin, PyObject *target) {
    clock_charge(thread);
    struct hold hold = thread_hold(thread);
    is_alive(origin) ? greenlets_suspend(thread, origin) : greenlets_end(thread, origin);
    if (!greenlets_resume(thread, target))
        stacks_adopt_running(thread, NULL);
    if (!trace_kinds)
        clock_exclude(thread, thread->record->last);
    thread_release(thread, hold);
}

void python_greenlets_follow(struct thread *thread, bool has_stack, const struct entering *entering) {
    PyObject *current = follow() && has_stack ? py.PyObject_CallMethod(greenlet_module, "getcurrent", NULL) : NULL;
    if (current) {
        calls_unwind(thread);
        if (!greenlets_resume(thread, current))
            stacks_adopt_running(thread, entering);
    }
    py.Py_DecRef(current);
}

/* It runs in the target, just after the switch. */
static PyObject *trace(PyObject *self, PyObject *const *arguments) {
    PyObject *theirs = python_field(self, SELF_FIELD), *origin = py.PyTuple_GetItem(arguments[1], 0),
             *target = py.PyTuple_GetItem(arguments[1], 1);
    bool has_origin_stack = this_thread->counting;
    struct thread *thread = python_is_counting() ? python_thread() : NULL;
    if (thread && has_origin_stack && origin != target)
        switch_stacks(thread, origin, target);
    else if (!session_is_open())
        python_succeeded(set_trace(theirs));
    if (theirs == py._Py_NoneStruct) {
        py.Py_IncRef(theirs);
        return theirs;
    }
    PyObject *result = py.PyObject_CallFunction(theirs, "OO", arguments[0], arguments[1]);
    if (!result) /* The package now drops the trace function. The next hook puts ours back. */
        this_thread->epoch = NO_EPOCH;
    return result;
}

PyObject *python_greenlet_attribute(PyObject *greenlet, const char *name) {
    PyObject *descriptor = python_class_attribute(greenlet_class, name);
    PyObject *value = descriptor ? py.PyObject_CallMethod(descriptor, "__get__", "(O)", greenlet) : NULL;
    py.PyErr_Clear();
    return value;
}

bool python_is_hub(const PyObject *greenlet) {
    return !strcmp(python_type_name(python_type(greenlet)), "Hub");
}

static int init(PyObject *self, PyObject *arguments, PyObject *keywords) {
    struct thread *thread = python_is_counting() ? python_thread() : NULL;
    if (thread)
        follow_aside();
    if (thread && !is_alive(self) && !python_is_hub(self))
        tasks_note_start(thread, self, NULL);
    return real_init(self, arguments, keywords);
}

void python_greenlets_watch(PyObject *module, PyObject *class) {
    if (greenlet_class)
        return;
    methods_replace_function(module, "gettrace", gettrace, &real_gettrace);
    methods_replace_function(module, "settrace", settrace, &real_settrace);
    if (!real_gettrace || !real_settrace)
        return;
    py.Py_IncRef(greenlet_module = module);
    greenlet_class = class;
    schedulers_replace_init(class, init, &real_init);
}

bool python_has_greenlets(void) {
    return python_module("greenlet");
}

bool python_is_greenlet(const PyObject *object) {
    return greenlet_class && py.PyType_IsSubtype(python_type(object), greenlet_class);
}
