/* A C program that runs a little Python. */
#include <Python.h>

#include "counted.h"

LEAF(before_python)

int main(void) {
    before_python();
    Py_Initialize();
    PyRun_SimpleString("print(6 * 7)");
    return Py_FinalizeEx();
}
