/* A Python extension module whose function calls C, and then calls back into Python. */
#include <Python.h>

#include "counted.h"

LEAF(c_leaf)

COUNTED PyObject *c_apply(PyObject *module, PyObject *callback) {
    c_leaf();
    PyObject *result = PyObject_CallNoArgs(callback);
    c_leaf();
    STAY();
    return result;
}

static PyMethodDef methods[] = {{"apply", c_apply, METH_O, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_extension(void) {
    return PyModule_Create(&definition);
}
