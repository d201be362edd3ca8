/* CPython's C API, looked up as the job runs. */
#include "runtimes/python/agent/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/journal.h"
#include "agent/events/trace.h"
#include "agent/loader/objects.h"
#include "runtimes/python/offsets.h"

LARGE struct python_api py;

static bool load_symbols(void) {
    bool complete = true;
#define LOAD(field, name) complete &= (py.field = dlsym(RTLD_DEFAULT, name)) != NULL;
#define LOAD_FUNCTION(result, name, parameters) LOAD(name, #name)
#define LOAD_OBJECT(name) LOAD(name, #name)
    PYTHON_FUNCTIONS(LOAD_FUNCTION)
    PYTHON_OBJECTS(LOAD_OBJECT)
    bool old = py.minor == 11;
    LOAD(request_code_slot, old ? "_PyEval_RequestCodeExtraIndex" : "PyUnstable_Eval_RequestCodeExtraIndex")
    LOAD(set_code_slot, old ? "_PyCode_SetExtra" : "PyUnstable_Code_SetExtra")
    LOAD(PyThreadState_GetUnchecked, py.minor < 13 ? "_PyThreadState_UncheckedGet" : "PyThreadState_GetUnchecked")
    if (!old)
        LOAD(PyFrame_GetVarString, "PyFrame_GetVarString")
    return complete;
}

bool python_load_api(void) {
    const char *(*version)(void) = objects_find_rare("Py_GetVersion");
    unsigned major = 0;
    if (version) {
        snprintf(py.runtime, sizeof py.runtime, "CPython %.*s", (int)strcspn(version(), " "), version());
        sscanf(version(), "%u.%u", &major, &py.minor);
    }
    bool usable = major == 3 && py.minor >= OLDEST_MINOR && py.minor <= NEWEST_MINOR && load_symbols();
    dlerror(); /* The program must not find our error. */
    if (version && !usable) {
        char note[160];
        snprintf(note, sizeof note,
                 "runs %s, so it has job-level figures only: pex counts the functions of 3.%d to 3.%d.", py.runtime,
                 OLDEST_MINOR, NEWEST_MINOR);
        journal_note_as(NOTE_NO_HOOKS, note);
    }
    return usable;
}

/* A name that is not interned would push another of the program's out of the types' cache each time. */
PyObject *python_attribute(PyObject *object, const char *name) {
    PyObject *key = object ? py.PyUnicode_InternFromString(name) : NULL;
    PyObject *value = key ? py.PyObject_GetAttr(object, key) : NULL;
    py.Py_DecRef(key);
    if (!value)
        py.PyErr_Clear();
    return value;
}

/* The type's cache keeps the name, so that must be the running interpreter's own. */
PyObject *python_class_attribute(PyObject *class, const char *name) {
    PyObject *key = py.PyUnicode_InternFromString(name), *value = key ? py._PyType_Lookup(class, key) : NULL;
    py.Py_DecRef(key);
    return value;
}

bool python_is_awaitable(const PyObject *object) {
    enum { ASYNC_METHODS_FIELD = 8 };
    void **methods = python_field(python_type(object), ASYNC_METHODS_FIELD);
    return methods && *methods;
}

long python_number(PyObject *object, const char *attribute) {
    PyObject *value = python_attribute(object, attribute);
    long number = value ? py.PyLong_AsLong(value) : 0;
    py.PyErr_Clear();
    py.Py_DecRef(value);
    return number;
}

/* Both error handlers are built into the encoder, so neither imports a codec. */
void python_copy_text(PyObject *text, char *buffer, size_t size) {
    PyObject *bytes = text ? py.PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;
    if (text && !bytes) {
        py.PyErr_Clear();
        bytes = py.PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
        py.PyErr_Clear();
    }
    const char *source = bytes ? py.PyBytes_AsString(bytes) : "";
    *(char *)mempcpy(buffer, source, strnlen(source, size - 1)) = 0;
    py.Py_DecRef(bytes);
}

void python_copy_attribute(PyObject *object, const char *attribute, char *buffer, size_t size) {
    PyObject *text = python_attribute(object, attribute);
    python_copy_text(text, buffer, size);
    py.Py_DecRef(text);
}

PyObject *python_module(const char *name) {
    PyObject *modules = py.PySys_GetObject("modules");
    return modules ? py.PyDict_GetItemString(modules, name) : NULL;
}

static PyObject *never_called(PyObject *self, PyObject *argument) {
    (void)self, (void)argument;
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

PyObject *python_callable(python_callback *callback) {
    enum { VECTORCALL_FIELD = 4 };
    static const struct method_definition DEFINITION = {"pex", never_called, METH_O, NULL};
    PyObject *callable = py.PyCMethod_New(&DEFINITION, NULL, NULL, NULL);
    if (callable)
        ((python_callback **)((char *)callable + py.header_size))[VECTORCALL_FIELD] = callback;
    return callable;
}

bool python_succeeded(PyObject *result) {
    if (result) {
        py.Py_DecRef(result);
        return true;
    }
    /* A Ctrl-C that landed in our code is the program's. */
    bool interrupted = py.PyErr_ExceptionMatches(*(PyObject **)py.PyExc_KeyboardInterrupt);
    py.PyErr_Clear();
    if (interrupted)
        py.PyErr_SetInterrupt();
    return false;
}

struct python_aside python_step_aside(void) {
    struct python_aside aside = {.error = errno, .collects = py.minor == 11 && py.PyGC_Disable()};
    trace_muted++;
    py.PyErr_Fetch(&aside.type, &aside.value, &aside.traceback);
    return aside;
}

/* From 3.12 the collector runs between bytecodes only, and not inside an allocation. */
void python_step_back(struct python_aside aside) {
    py.PyErr_Restore(aside.type, aside.value, aside.traceback);
    if (aside.collects)
        py.PyGC_Enable();
    trace_muted--;
    errno = aside.error;
}
