/* Standing in for a driver's methods, below anything that Python code can see. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Every calling convention of CPython's fits this one. */
typedef PyObject *any_method(void *, void *, void *, void *, void *);

struct arguments {
    void *first; /* The function for a vectorcall, and otherwise the method's own object. */
    void *rest[4];
};

struct method;
/* Runs in a method's place, and calls `method_call`. */
typedef PyObject *method_handler(const struct method *method, struct arguments *arguments);

struct method {
    any_method *real;
    method_handler *handler;
    const void *subject; /* For the handler. */
    int flags;           /* As in a method's definition. */
    bool is_vectorcall;
};

HOT PyObject *method_call(const struct method *method, const struct arguments *arguments) {
    return method->real(arguments->first, arguments->rest[0], arguments->rest[1], arguments->rest[2],
                        arguments->rest[3]);
}

/* A borrowed reference, or NULL. The method's own object is argument 0. The next two, which are a statement and its
 * rows, are also found by the keywords that drivers use. */
PyObject *method_argument(const struct method *method, const struct arguments *arguments, size_t index);

/* Calls the method with `value` in place of `former`, which is one of its arguments. A method that takes them in a
 * tuple, or has very many, gets them as they are. */
PyObject *method_call_with(const struct method *method, const struct arguments *arguments, PyObject *former,
                           PyObject *value);

/* Whether it is a function of Python's or Cython's, or a method in C. */
bool methods_can_wrap(PyObject *method);
void methods_wrap(PyObject *method, method_handler *handler, const void *subject);
/* The same for a type's slot whose function takes only the object. */
void methods_wrap_slot(void **slot, method_handler *handler, const void *subject);
/* Changes a pointer that may be read-only. */
void methods_replace(void **slot, void *value);
/* Replaces the C function behind a module's function, unless `*real` is set. */
void methods_replace_function(PyObject *module, const char *name, any_method *replacement, any_method **real);
