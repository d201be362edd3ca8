/* An extension that fires sys.monitoring's events itself, as Cython's code does when built with `profile=True`. */
#include <Python.h>

enum { START, RESUME, RETURN, UNWIND, EVENTS };

/* call(code, function, thrown): an exception is thrown in the way that Cython resumes a generator, already set. */
static PyObject *call(PyObject *self, PyObject *arguments) {
    static const uint8_t KINDS[EVENTS] = {PY_MONITORING_EVENT_PY_START, PY_MONITORING_EVENT_PY_RESUME,
                                          PY_MONITORING_EVENT_PY_RETURN, PY_MONITORING_EVENT_PY_UNWIND};
    PyMonitoringState states[EVENTS] = {0};
    PyObject *code, *function, *thrown = NULL, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "OO|O", &code, &function, &thrown))
        return NULL;
    PyMonitoring_EnterScope(states, &(uint64_t){0}, KINDS, EVENTS);
    if (thrown) {
        PyErr_SetNone(thrown);
        PyMonitoring_FirePyResumeEvent(&states[RESUME], code, 0);
    } else if (PyMonitoring_FirePyStartEvent(&states[START], code, 0) == 0) {
        result = PyObject_CallNoArgs(function);
    }
    if (!result)
        PyMonitoring_FirePyUnwindEvent(&states[UNWIND], code, 1);
    else if (PyMonitoring_FirePyReturnEvent(&states[RETURN], code, 1, result) < 0)
        Py_CLEAR(result);
    PyMonitoring_ExitScope();
    return result;
}

PyMODINIT_FUNC PyInit_fires_events(void) {
    static PyMethodDef methods[] = {{"call", call, METH_VARARGS}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fires_events", NULL, -1, methods};
    PyObject *made = PyModule_Create(&module);
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(made, Py_MOD_GIL_NOT_USED);
#endif
    return made;
}
