/* Wrapping a driver's `commit` method.
 *
 * The hooks for calls are not involved, so they cost no more, and it does not matter what `pgm` selects. A method in C
 * has its definition changed, and a function its vectorcall slot. */
#include "runtimes/python/agent/events/methods.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/events/io/commits.h"
#include "agent/loader/objects.h"

enum { NAME_SIZE = 128, VECTORCALL_OFFSET_FIELD = 5, DEFINITION_FIELD = 3, RAISED = 1 };

static struct method {
    any_method *real;
    bool is_vectorcall;
} methods[16];

static PyObject *module_name, *await_name;
static void (*set_vectorcall)(PyObject *function, any_method *vectorcall);

/* The connection's own fields are not read: they hold passwords too. */
static void name_class(PyObject *class, char name[static 2 * NAME_SIZE]) {
    struct python_aside aside = python_step_aside();
    const char *own = python_type_name(class);
    python_copy_text(strchr(own, '.') ? NULL : py._PyType_Lookup(class, module_name), name, NAME_SIZE);
    if (*name)
        strcat(name, ".");
    strncat(name, own, NAME_SIZE - 1);
    python_step_back(aside);
}

static PyObject *call(const struct method *method, void *a, void *b, void *c, void *d, void *e) {
    bool has_self = !method->is_vectorcall || (size_t)c << 1;
    PyObject *connection = !has_self ? NULL : method->is_vectorcall ? *(PyObject **)b : a;
    if (!connection || !trace_wants(BIT(EVENT_COMMIT)))
        return method->real(a, b, c, d, e);
    uint64_t began = ticks();
    char name[2 * NAME_SIZE];
    name_class(python_type(connection), name);
    struct commit commit = commit_begin(method->is_vectorcall ? a : method, name, began);
    PyObject *result = method->real(a, b, c, d, e);
    uint64_t ended = ticks();
    if (result && py._PyType_Lookup(python_type(result), await_name))
        trace_cancel(EVENT_COMMIT); /* The result is an awaitable, whose work is still to come. */
    else
        commit_end(commit, name, result ? 0 : RAISED, ended);
    return result;
}

#define EACH_METHOD(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE(number)                                                                                                 \
    static PyObject *call_##number(void *a, void *b, void *c, void *d, void *e) {                                      \
        return call(&methods[number], a, b, c, d, e);                                                                  \
    }
#define LIST(number) call_##number,
EACH_METHOD(DEFINE)
static any_method *const WRAPPERS[COUNT_OF(methods)] = {EACH_METHOD(LIST)};

/* NULL if the method is a wrapper itself, or no wrapper is left. */
static any_method *choose_replacement(any_method *real, bool is_vectorcall) {
    size_t at = 0;
    agent_lock();
    while (at < COUNT_OF(methods) && methods[at].real && methods[at].real != real && WRAPPERS[at] != real)
        at++;
    if (at < COUNT_OF(methods) && !methods[at].real)
        methods[at] = (struct method){real, is_vectorcall};
    agent_unlock();
    if (at == COUNT_OF(methods))
        journal_note("has more than 16 database drivers. The commits of the later ones are missing.");
    return at == COUNT_OF(methods) || WRAPPERS[at] == real ? NULL : WRAPPERS[at];
}

static int patch_if_held(struct dl_phdr_info *object, size_t size, void *change) {
    void **slot = ((void **)change)[0];
    (void)size;
    if (!object_holds(object, slot))
        return 0;
    object_patch(object, slot, ((void **)change)[1]);
    return 1;
}

void methods_replace(void **slot, void *value) {
    if (!objects_walk(patch_if_held, (void *[]){slot, value}))
        *slot = value;
}

void methods_replace_function(PyObject *module, const char *name, any_method *replacement, any_method **real) {
    PyObject *function = python_attribute(module, name);
    if (function && python_type(function) == py.PyCFunction_Type && !*real) {
        struct method_definition *definition = python_field(function, 0);
        *real = (void *)definition->function;
        methods_replace((void **)&definition->function, replacement);
    }
    py.Py_DecRef(function);
}

void methods_trace(PyObject *method) {
    PyObject *type = python_type(method);
    ptrdiff_t offset = (ptrdiff_t)python_field(type, VECTORCALL_OFFSET_FIELD);
    any_method *replacement;
    if (type == py.PyMethodDescr_Type) {
        struct method_definition *definition = python_field(method, DEFINITION_FIELD);
        if ((replacement = choose_replacement((void *)definition->function, false)))
            methods_replace((void **)&definition->function, replacement);
    } else if (type == py.PyFunction_Type || (offset > 0 && strstr(python_type_name(type), "cython_function"))) {
        any_method **slot = (void *)((char *)method + offset);
        if (!*slot || !(replacement = choose_replacement(*slot, true)))
            return;
        /* From 3.12, callers that were specialised for the function have to be told. */
        if (type == py.PyFunction_Type && set_vectorcall)
            set_vectorcall(method, replacement);
        else
            *slot = replacement;
    }
}

bool methods_prepare(void) {
    if (py.minor > 11)
        set_vectorcall = dlsym(RTLD_DEFAULT, "PyFunction_SetVectorcall");
    module_name = module_name ?: py.Py_BuildValue("s", "__module__");
    await_name = await_name ?: py.Py_BuildValue("s", "__await__");
    return module_name && await_name;
}
