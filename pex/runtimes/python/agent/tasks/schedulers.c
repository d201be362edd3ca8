/* Seeing where tasks are started. Every asyncio loop makes its tasks through one class, and trio through one function.
 *
 * The replacements stay when the session ends, and then only pass their calls on. */
#include "runtimes/python/agent/tasks/schedulers.h"

#include <dlfcn.h>
#include <string.h>

#include "runtimes/python/agent/events/methods.h"
#include "runtimes/python/agent/tasks/coroutines.h"
#include "runtimes/python/agent/tasks/greenlets.h"

enum { INIT_FIELD = 35, WRAPPED_FIELD = 4, VECTORCALL_OFFSET_FIELD = 5 };

static const char *const PACKAGES[] = {"asyncio", "uvloop",   "trio",   "anyio",
                                       "outcome", "greenlet", "gevent", "eventlet"};

static void *interpreter;
static initializer *real_task_init;
static any_method *real_vectorcall, *real_exec_dynamic, *real_exec_builtin;

void schedulers_replace_init(PyObject *class, initializer *replacement, initializer **real) {
    PyObject *wrapper = python_attribute(class, "__init__");
    if (wrapper && !strcmp(python_type_name(python_type(wrapper)), "wrapper_descriptor") &&
        (!*real || *real == python_field(class, INIT_FIELD)) &&
        python_field(wrapper, WRAPPED_FIELD) == python_field(class, INIT_FIELD)) {
        *real = python_field(class, INIT_FIELD);
        ((initializer **)((char *)class + py.header_size))[INIT_FIELD] = replacement;
        ((initializer **)((char *)wrapper + py.header_size))[WRAPPED_FIELD] = replacement;
    }
    py.Py_DecRef(wrapper);
}

/* An eager task takes its first step in here. */
static int task_init(PyObject *self, PyObject *arguments, PyObject *keywords) {
    bool has_positional = python_field(arguments, 0);
    if (has_positional)
        python_coroutine_scheduled(py.PyTuple_GetItem(arguments, 0));
    return real_task_init(self, arguments, keywords);
}

static PyObject *make_coroutine(void *function, void *arguments, void *count, void *keywords, void *unused) {
    PyObject *coroutine = real_vectorcall(function, arguments, count, keywords, unused);
    if (coroutine)
        python_coroutine_scheduled(coroutine);
    return coroutine;
}

static PyObject *module_item(const char *module, const char *name) {
    PyObject *found = python_module(module);
    PyObject *names =
        found && py.PyType_IsSubtype(python_type(found), py.PyModule_Type) ? py.PyModule_GetDict(found) : NULL;
    return names ? py.PyDict_GetItemString(names, name) : NULL;
}

static void watch_trio(void) {
    PyObject *function = module_item("trio._util", "coroutine_or_error");
    if (!function || python_type(function) != py.PyFunction_Type)
        return;
    any_method **slot =
        (void *)((char *)function + (ptrdiff_t)python_field(py.PyFunction_Type, VECTORCALL_OFFSET_FIELD));
    if (real_vectorcall && *slot != real_vectorcall)
        return;
    real_vectorcall = *slot;
    /* From 3.12, callers that were specialised for the function have to be told. */
    void (*set)(PyObject *, any_method *) = py.minor > 11 ? dlsym(RTLD_DEFAULT, "PyFunction_SetVectorcall") : NULL;
    set ? set(function, make_coroutine) : (void)(*slot = make_coroutine);
}

static void watch_extensions(void) {
    PyObject *task = module_item("_asyncio", "Task"), *greenlet = module_item("greenlet._greenlet", "greenlet");
    if (task)
        schedulers_replace_init(task, task_init, &real_task_init);
    if (greenlet)
        python_greenlets_watch(python_module("greenlet._greenlet"), greenlet);
}

static PyObject *after_import(PyObject *result) {
    struct python_aside aside = python_step_aside();
    if (result && session_is_open() && py.PyInterpreterState_Get() == interpreter)
        watch_extensions();
    python_step_back(aside);
    return result;
}

static PyObject *exec_dynamic(void *self, void *module, void *a, void *b, void *c) {
    return after_import(real_exec_dynamic(self, module, a, b, c));
}

static PyObject *exec_builtin(void *self, void *module, void *a, void *b, void *c) {
    return after_import(real_exec_builtin(self, module, a, b, c));
}

void schedulers_watch(void) {
    interpreter = py.PyInterpreterState_Get();
    methods_replace_function(python_module("_imp"), "exec_dynamic", exec_dynamic, &real_exec_dynamic);
    methods_replace_function(python_module("_imp"), "exec_builtin", exec_builtin, &real_exec_builtin);
    watch_extensions();
    watch_trio();
}

bool schedulers_meet(const char *package) {
    if (!strcmp(package, "trio"))
        watch_trio();
    for (size_t i = 0; i < COUNT_OF(PACKAGES); i++)
        if (!strcmp(package, PACKAGES[i]))
            return true;
    return false;
}
