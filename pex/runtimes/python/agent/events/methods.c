/* Wrapping a driver's methods.
 *
 * The hooks for calls are not involved, so they cost no more, and it does not matter what `pgm` selects. A method in C
 * has its definition changed, and a function its vectorcall slot. */
#include "runtimes/python/agent/events/methods.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/loader/objects.h"

enum { VECTORCALL_OFFSET_FIELD = 5, DEFINITION_FIELD = 3, METH_VARARGS = 1, METH_KEYWORDS = 2, METH_METHOD = 0x200 };

static struct method methods[64];

static PyObject *call(const struct method *method, void *a, void *b, void *c, void *d, void *e) {
    return method->handler(method, &(struct arguments){a, {b, c, d, e}});
}

#define EIGHT_METHODS(X, high) X(high, 0) X(high, 1) X(high, 2) X(high, 3) X(high, 4) X(high, 5) X(high, 6) X(high, 7)
#define EACH_METHOD(X)                                                                                                 \
    EIGHT_METHODS(X, 0)                                                                                                \
    EIGHT_METHODS(X, 1)                                                                                                \
    EIGHT_METHODS(X, 2)                                                                                                \
    EIGHT_METHODS(X, 3) EIGHT_METHODS(X, 4) EIGHT_METHODS(X, 5) EIGHT_METHODS(X, 6) EIGHT_METHODS(X, 7)
#define DEFINE(high, low)                                                                                              \
    static PyObject *call_##high##low(void *a, void *b, void *c, void *d, void *e) {                                   \
        return call(&methods[8 * high + low], a, b, c, d, e);                                                          \
    }
#define LIST(high, low) call_##high##low,
EACH_METHOD(DEFINE)
static any_method *const WRAPPERS[COUNT_OF(methods)] = {EACH_METHOD(LIST)};

/* A function may have one wrapper for each handler, one around the other. */
static bool is_wrapped(any_method *function, method_handler *handler) {
    for (size_t at = 0; at < COUNT_OF(methods); at++)
        if (WRAPPERS[at] == function)
            return methods[at].handler == handler || is_wrapped(methods[at].real, handler);
    return false;
}

static bool is_same(const struct method *one, const struct method *other) {
    return one->real == other->real && one->handler == other->handler && one->subject == other->subject &&
           one->flags == other->flags;
}

/* NULL if the method has that wrapper already, or no wrapper is left. */
static any_method *choose_replacement(struct method method) {
    if (is_wrapped(method.real, method.handler))
        return NULL;
    size_t at = 0;
    agent_lock();
    while (at < COUNT_OF(methods) && methods[at].real && !is_same(&methods[at], &method))
        at++;
    if (at < COUNT_OF(methods) && !methods[at].real)
        methods[at] = method;
    agent_unlock();
    if (at == COUNT_OF(methods))
        journal_note("has too many database drivers. The commits and statements of the later ones are missing.");
    return at == COUNT_OF(methods) ? NULL : WRAPPERS[at];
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

static ptrdiff_t vectorcall_offset(PyObject *function) {
    return (ptrdiff_t)python_field(python_type(function), VECTORCALL_OFFSET_FIELD);
}

bool methods_can_wrap(PyObject *method) {
    PyObject *type = python_type(method);
    return type == py.PyMethodDescr_Type || type == py.PyFunction_Type ||
           (vectorcall_offset(method) > 0 && strstr(python_type_name(type), "cython_function"));
}

static void wrap_in_c(void **slot, int flags, method_handler *handler, const void *subject) {
    any_method *replacement = choose_replacement((struct method){*slot, handler, subject, flags, false});
    if (replacement)
        methods_replace(slot, replacement);
}

void methods_wrap_slot(void **slot, method_handler *handler, const void *subject) {
    wrap_in_c(slot, METH_NOARGS, handler, subject);
}

void methods_wrap(PyObject *method, method_handler *handler, const void *subject) {
    static void (*set_vectorcall)(PyObject * function, any_method * vectorcall);
    if (python_type(method) == py.PyMethodDescr_Type) {
        struct method_definition *definition = python_field(method, DEFINITION_FIELD);
        wrap_in_c((void **)&definition->function, definition->flags, handler, subject);
        return;
    }
    any_method **slot = (void *)((char *)method + vectorcall_offset(method));
    any_method *replacement =
        *slot ? choose_replacement((struct method){*slot, handler, subject, METH_FASTCALL | METH_KEYWORDS, true})
              : NULL;
    /* From 3.12, callers that were specialised for the function have to be told. */
    if (replacement && python_type(method) == py.PyFunction_Type && py.minor > 11 &&
        (set_vectorcall = set_vectorcall ?: (typeof(set_vectorcall))dlsym(RTLD_DEFAULT, "PyFunction_SetVectorcall")))
        set_vectorcall(method, replacement);
    else if (replacement)
        *slot = replacement;
}

/* Drivers differ on the name of the statement's parameter, and on that of the rows. */
static bool is_keyword_for(PyObject *keyword, size_t index) {
    static const char *const KEYWORDS[][6] = {
        {"query", "operation", "sql", "statement", "command", "state"},
        {"args", "params_seq", "vars_list", "seq_of_parameters", "seq_params", "data"}};
    for (size_t at = 0; index - 1 < COUNT_OF(KEYWORDS) && at < COUNT_OF(*KEYWORDS); at++)
        if (!py.PyUnicode_CompareWithASCIIString(keyword, KEYWORDS[index - 1][at]))
            return true;
    return false;
}

static size_t tuple_size(PyObject *tuple) {
    return (size_t)python_field(tuple, 0);
}

static PyObject *argument_in_tuple(PyObject *tuple, PyObject *keywords, size_t index) {
    PyObject *keyword, *value;
    if (index <= tuple_size(tuple))
        return py.PyTuple_GetItem(tuple, index - 1);
    for (ssize_t position = 0; keywords && py.PyDict_Next(keywords, &position, &keyword, &value);)
        if (py.PyType_IsSubtype(python_type(keyword), py.PyUnicode_Type) && is_keyword_for(keyword, index))
            return value;
    return NULL;
}

PyObject *method_argument(const struct method *method, const struct arguments *arguments, size_t index) {
    void *const *rest = arguments->rest + !!(method->flags & METH_METHOD);
    bool has_keywords = method->flags & METH_KEYWORDS;
    if (!method->is_vectorcall && !index)
        return arguments->first;
    if (method->flags & METH_VARARGS)
        return argument_in_tuple(rest[0], has_keywords ? rest[1] : NULL, index);
    if (!(method->flags & METH_FASTCALL))
        return method->flags & METH_O && index == 1 ? rest[0] : NULL;
    PyObject *const *values = rest[0], *keywords = has_keywords ? rest[2] : NULL;
    size_t count = (size_t)rest[1] << 1 >> 1, position = index - !method->is_vectorcall;
    if (position < count)
        return values[position];
    for (size_t at = 0; keywords && at < tuple_size(keywords); at++)
        if (is_keyword_for(py.PyTuple_GetItem(keywords, at), index))
            return values[count + at];
    return NULL;
}

PyObject *method_call_with(const struct method *method, const struct arguments *arguments, PyObject *former,
                           PyObject *value) {
    enum { MOST_VALUES = 12 };
    if (!(method->flags & METH_FASTCALL))
        return method_call(method, arguments);
    struct arguments changed = *arguments;
    void **rest = changed.rest + !!(method->flags & METH_METHOD);
    PyObject *const *given = rest[0], *keywords = method->flags & METH_KEYWORDS ? rest[2] : NULL;
    size_t count = ((size_t)rest[1] << 1 >> 1) + (keywords ? tuple_size(keywords) : 0);
    if (count > MOST_VALUES)
        return method_call(method, arguments);
    PyObject *values[1 + MOST_VALUES] = {0}; /* A vectorcall may borrow the place before the first. */
    for (size_t at = 0; at < count; at++)
        values[1 + at] = given[at] == former ? value : given[at];
    rest[0] = values + 1;
    return method_call(method, &changed);
}
