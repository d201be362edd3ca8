/* Calls of Python's C functions. */
#include "runtimes/python/agent/builtins.h"

#include <string.h>

#include "agent/core/lock.h"

enum { SLOTS = 16384, NAME_SIZE = 512 };

/* By method definition, which all the bound forms of a method share. Some bindings allocate theirs and free them, so
 * an entry holds only while the name's address is the same too. */
static struct known {
    const struct method_definition *method;
    const char *name;
    struct procedure *procedure;
} * known; /* Mapped at its first use, so that a native job keeps the address space. */
static size_t known_count;

HOT const struct method_definition *method_of(PyObject *callable) {
    PyObject *type = python_type(callable);
    if (type == py.PyCFunction_Type || type == py.PyCMethod_Type)
        return python_field(callable, 0);
    return type == py.PyMethodDescr_Type ? python_field(callable, 3) : NULL;
}

HOT struct known *slot_of(const struct method_definition *method) {
    size_t index = (uintptr_t)method / sizeof *method % SLOTS;
    while (known[index].method && known[index].method != method)
        index = (index + 1) % SLOTS;
    return &known[index];
}

void builtins_remember(const struct method_definition *method, struct procedure *procedure) {
    agent_lock();
    known = known ?: lazy_pages(SLOTS * sizeof *known);
    struct known *slot = known ? slot_of(method) : NULL;
    if (slot && (slot->method || known_count++ < SLOTS / 2)) {
        slot->procedure = procedure;
        slot->method = method;
        __atomic_store_n(&slot->name, method->name, __ATOMIC_RELEASE);
    }
    agent_unlock();
}

/* A bound method is named for the class that defines it, and not for the subclass that happened to come first. */
static PyObject *unbound(PyObject *callable, const struct method_definition *method) {
    PyObject *self = python_type(callable) == py.PyMethodDescr_Type ? NULL : python_field(callable, 1);
    PyObject *found = self ? python_attribute(python_type(self), method->name) : NULL;
    if (found && method_of(found) == method)
        return found;
    py.Py_DecRef(found);
    py.Py_IncRef(callable);
    return callable;
}

static struct procedure *learn(struct thread *thread, PyObject *callable, const struct method_definition *method) {
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    struct python_aside aside = python_step_aside();
    char program[NAME_SIZE], module[NAME_SIZE], name[NAME_SIZE];
    PyObject *function = unbound(callable, method), *owner = python_attribute(function, "__objclass__");
    python_copy_attribute(function, "__qualname__", name, sizeof name);
    python_copy_attribute(owner ? owner : function, "__module__", module, sizeof module);
    py.Py_DecRef(owner);
    py.Py_DecRef(function);
    if (!*module)
        strcpy(module, "builtins");
    *(char *)mempcpy(program, module, strcspn(module, ".")) = 0;
    struct procedure *procedure =
        procedure_named(BUILTIN_PROCEDURE, &(struct procedure_names){program, module, name, "", NULL}, 0, false);
    builtins_remember(method, procedure);
    python_step_back(aside);
    clock_exclude(thread, began);
    thread_release(thread, hold);
    return procedure;
}

void builtins_enter(struct thread *thread, PyObject *callable, const void *caller) {
    const struct method_definition *method = method_of(callable);
    if (!method)
        return;
    const struct known *slot = likely(known) ? slot_of(method) : NULL;
    struct procedure *procedure =
        likely(slot && slot->name == method->name) ? slot->procedure : learn(thread, callable, method);
    /* What a counted function calls directly is counted, though `pgm` may not name it. */
    if (likely(thread->top->mark == caller) || thread->top->mark == (const char *)caller + 1 ||
        calls_want(thread, procedure))
        calls_enter(thread, procedure, method, true, COST_OF_BUILTIN);
}

void builtins_leave(struct thread *thread, PyObject *callable, enum event_kind how) {
    const void *method = method_of(callable);
    if (likely(method && thread->top->mark == method))
        calls_leave_by(thread, how, NULL);
    else if (py.minor > 11)
        clock_refund(thread, thread->pace.costs[COST_OF_SKIP]);
}
