/* CPython's C API, looked up as the job runs, so that one agent serves every version. Objects are opaque. */
#pragma once

#include <sys/types.h>

#include "agent/core/agent.h"

typedef struct object PyObject;
typedef PyObject *c_function(PyObject *self, PyObject *argument);
typedef void python_destructor(PyObject *object);
typedef PyObject *python_callback(PyObject *self, PyObject *const *arguments);
typedef PyObject *frame_evaluator(void *thread_state, void *frame, int throwing);
typedef int profile_function(PyObject *unused, PyObject *frame, int event, PyObject *argument);

struct method_definition {
    const char *name;
    c_function *function;
    int flags;
    const char *doc;
};

enum { GC_HEADER_SIZE = 16 };
enum { METH_NOARGS = 4, METH_O = 8, METH_FASTCALL = 0x80 };

#define PYTHON_FUNCTIONS(X)                                                                                            \
    X(int, Py_AtExit, (void (*)(void)))                                                                                \
    X(int, Py_AddPendingCall, (int (*)(void *), void *))                                                               \
    X(PyObject *, Py_BuildValue, (const char *, ...))                                                                  \
    X(void, Py_DecRef, (PyObject *))                                                                                   \
    X(void, Py_GetArgcArgv, (int *, void *))                                                                           \
    X(void, Py_IncRef, (PyObject *))                                                                                   \
    X(int, Py_IsInitialized, (void))                                                                                   \
    X(char *, PyByteArray_AsString, (PyObject *))                                                                      \
    X(char *, PyBytes_AsString, (PyObject *))                                                                          \
    X(PyObject *, PyBytes_FromStringAndSize, (const char *, ssize_t))                                                  \
    X(PyObject *, PyCMethod_New, (const struct method_definition *, PyObject *, PyObject *, void *))                   \
    X(PyObject *, PyCode_NewEmpty, (const char *, const char *, int))                                                  \
    X(PyObject *, PyContext_New, (void))                                                                               \
    X(PyObject *, PyDict_GetItem, (PyObject *, PyObject *))                                                            \
    X(PyObject *, PyDict_GetItemString, (PyObject *, const char *))                                                    \
    X(PyObject *, PyDict_New, (void))                                                                                  \
    X(int, PyDict_Next, (PyObject *, ssize_t *, PyObject **, PyObject **))                                             \
    X(void, PyErr_Clear, (void))                                                                                       \
    X(int, PyErr_ExceptionMatches, (PyObject *))                                                                       \
    X(void, PyErr_Fetch, (PyObject **, PyObject **, PyObject **))                                                      \
    X(PyObject *, PyErr_GetHandledException, (void))                                                                   \
    X(PyObject *, PyErr_Occurred, (void))                                                                              \
    X(void, PyErr_Restore, (PyObject *, PyObject *, PyObject *))                                                       \
    X(void, PyErr_SetInterrupt, (void))                                                                                \
    X(PyObject *, PyEval_GetFrame, (void))                                                                             \
    X(PyObject *, PyEval_GetGlobals, (void))                                                                           \
    X(void, PyEval_RestoreThread, (void *))                                                                            \
    X(void *, PyEval_SaveThread, (void))                                                                               \
    X(void, PyEval_SetProfile, (profile_function *, PyObject *))                                                       \
    X(int, PyGC_Disable, (void))                                                                                       \
    X(int, PyGC_Enable, (void))                                                                                        \
    X(int, PyGILState_Check, (void))                                                                                   \
    X(int, PyGILState_Ensure, (void))                                                                                  \
    X(void *, PyGILState_GetThisThreadState, (void))                                                                   \
    X(void, PyGILState_Release, (int))                                                                                 \
    X(void *, PyInterpreterState_Get, (void))                                                                          \
    X(void *, PyInterpreterState_Main, (void))                                                                         \
    X(PyObject *, PyList_GetItem, (PyObject *, ssize_t))                                                               \
    X(int, PyList_Append, (PyObject *, PyObject *))                                                                    \
    X(int, PyList_SetSlice, (PyObject *, ssize_t, ssize_t, PyObject *))                                                \
    X(ssize_t, PyList_Size, (PyObject *))                                                                              \
    X(long, PyLong_AsLong, (PyObject *))                                                                               \
    X(unsigned long, PyLong_AsUnsignedLong, (PyObject *))                                                              \
    X(PyObject *, PyLong_FromUnsignedLong, (unsigned long))                                                            \
    X(void, PyMem_Free, (void *))                                                                                      \
    X(void, PyMem_GetAllocator, (int, void *))                                                                         \
    X(void, PyMem_SetAllocator, (int, void *))                                                                         \
    X(PyObject *, PyMethod_New, (PyObject *, PyObject *))                                                              \
    X(int, PyModule_AddObjectRef, (PyObject *, const char *, PyObject *))                                              \
    X(PyObject *, PyModule_GetDict, (PyObject *))                                                                      \
    X(PyObject *, PyModule_New, (const char *))                                                                        \
    X(PyObject *, PyObject_Call, (PyObject *, PyObject *, PyObject *))                                                 \
    X(PyObject *, PyObject_CallFunction, (PyObject *, const char *, ...))                                              \
    X(PyObject *, PyObject_CallMethod, (PyObject *, const char *, const char *, ...))                                  \
    X(void, PyObject_Free, (void *))                                                                                   \
    X(void, PyObject_GetArenaAllocator, (void *))                                                                      \
    X(void, PyObject_SetArenaAllocator, (void *))                                                                      \
    X(void, PyObject_GC_UnTrack, (PyObject *))                                                                         \
    X(PyObject *, PyObject_GenericGetAttr, (PyObject *, PyObject *))                                                   \
    X(PyObject *, PyObject_GetAttr, (PyObject *, PyObject *))                                                          \
    X(PyObject *, PyRun_StringFlags, (const char *, int, PyObject *, PyObject *, void *))                              \
    X(PyObject *, PySlice_New, (PyObject *, PyObject *, PyObject *))                                                   \
    X(int, PySys_AddAuditHook, (int (*)(const char *, PyObject *, void *), void *))                                    \
    X(PyObject *, PySys_GetObject, (const char *))                                                                     \
    X(void *, PyThreadState_Get, (void))                                                                               \
    X(int, PyTraceMalloc_Untrack, (unsigned, uintptr_t))                                                               \
    X(PyObject *, PyTuple_GetItem, (PyObject *, ssize_t))                                                              \
    X(int, PyType_IsSubtype, (PyObject *, PyObject *))                                                                 \
    X(PyObject *, _PyType_Lookup, (PyObject *, PyObject *))                                                            \
    X(PyObject *, PyUnicode_AsEncodedString, (PyObject *, const char *, const char *))                                 \
    X(const char *, PyUnicode_AsUTF8AndSize, (PyObject *, ssize_t *))                                                  \
    X(int, PyUnicode_CompareWithASCIIString, (PyObject *, const char *))                                               \
    X(PyObject *, PyUnicode_InternFromString, (const char *))                                                          \
    X(PyObject *, PyWeakref_NewRef, (PyObject *, PyObject *))                                                          \
    X(PyObject *, _PyEval_EvalFrameDefault, (void *, void *, int))                                                     \
    X(frame_evaluator *, _PyInterpreterState_GetEvalFrameFunc, (void *))                                               \
    X(void, _PyInterpreterState_SetEvalFrameFunc, (void *, frame_evaluator *))

#define PYTHON_OBJECTS(X)                                                                                              \
    X(PyBaseObject_Type)                                                                                               \
    X(PyMap_Type)                                                                                                      \
    X(PyAsyncGen_Type)                                                                                                 \
    X(PyFrame_Type)                                                                                                    \
    X(PyGen_Type)                                                                                                      \
    X(PyModule_Type)                                                                                                   \
    X(PyByteArray_Type)                                                                                                \
    X(PyCFunction_Type)                                                                                                \
    X(PyCell_Type)                                                                                                     \
    X(_Py_FalseStruct)                                                                                                 \
    X(PyCode_Type)                                                                                                     \
    X(PyCoro_Type)                                                                                                     \
    X(PyList_Type)                                                                                                     \
    X(PyLong_Type)                                                                                                     \
    X(PyTuple_Type)                                                                                                    \
    X(PyUnicode_Type)                                                                                                  \
    X(_PyRuntime)                                                                                                      \
    X(PyFunction_Type) X(PyCMethod_Type) X(PyMethodDescr_Type) X(PyExc_KeyboardInterrupt) X(_Py_NoneStruct)

SHARED struct python_api {
#define DECLARE(result, name, parameters) result(*name) parameters;
    PYTHON_FUNCTIONS(DECLARE)
#undef DECLARE
#define DECLARE(name) PyObject *name;
    PYTHON_OBJECTS(DECLARE)
#undef DECLARE
    /* The functions below changed their names in 3.12, or arrived with it. */
    ssize_t (*request_code_slot)(void (*)(void *));
    int (*set_code_slot)(PyObject *, ssize_t, void *);
    PyObject *(*PyFrame_GetVarString)(PyObject *, const char *);
    void *(*PyThreadState_GetUnchecked)(void); /* Its name changed in 3.13. */

    unsigned minor;
    char runtime[32];
    size_t header_size;     /* Of every object. It is larger in free-threaded builds. Known once Python runs. */
    void *main_interpreter; /* Set by `stacks_prepare`. */
} py;

/* False if this is no CPython that the agent knows. If it is an unknown one, the journal is told. */
bool python_load_api(void);

HOT void *python_field(const PyObject *object, ptrdiff_t index) {
    return ((void *const *)((const char *)object + py.header_size))[index];
}

HOT PyObject *python_type(const PyObject *object) {
    return python_field(object, -1);
}

HOT const char *python_type_name(const PyObject *type) {
    return type ? python_field(type, 1) : NULL;
}

HOT python_destructor **python_destructor_slot(PyObject *type) {
    enum { DEALLOC_FIELD = 4 };
    return (python_destructor **)((char *)type + py.header_size) + DEALLOC_FIELD;
}

/* The running thread state, or NULL if there is none or it is a subinterpreter's. */
HOT void *python_main_state(void) {
    enum { INTERPRETER_FIELD = 2 };
    void **state = py.PyThreadState_GetUnchecked();
    return state && state[INTERPRETER_FIELD] == py.main_interpreter ? state : NULL;
}

/* The next four accept a NULL object, and leave no exception set. The first gives a new reference, or NULL. */
PyObject *python_attribute(PyObject *object, const char *name);
long python_number(PyObject *object, const char *attribute);
/* Copies a string as UTF-8 with its undecodable bytes restored. Anything else gives "". */
void python_copy_text(PyObject *text, char *buffer, size_t size);
void python_copy_attribute(PyObject *object, const char *attribute, char *buffer, size_t size);
/* What the class or one of its bases has under this name, borrowed. No code of the job runs. */
PyObject *python_class_attribute(PyObject *class, const char *name);
bool python_is_awaitable(const PyObject *object);
/* A borrowed reference to a module that the program has imported, or NULL. The agent imports nothing. */
PyObject *python_module(const char *name);
/* A built-in function whose vectorcall slot leads straight to the callback, or NULL. The usual way in would check the
 * recursion limit, which costs time and would raise where the program alone would not. */
PyObject *python_callable(python_callback *callback);
/* Drops the result of a call. False if it raised, and the exception is then cleared. */
bool python_succeeded(PyObject *result);

/* Keeps the program's errno and pending exception, and its finalizers, out of the way of the agent's own calls. */
struct python_aside {
    PyObject *type, *value, *traceback;
    int error, collects;
};
struct python_aside python_step_aside(void);
void python_step_back(struct python_aside aside);
