/* From a code object to its procedure. */
#pragma once

#include "agent/calls/calls.h"
#include "runtimes/python/agent/api.h"

/* Each code object carries its procedure in a slot of ours, so that we hold no reference to it. */
SHARED ssize_t code_slot;

/* `globals` may be NULL for those of the running frame, or None for code that has no frame. */
struct procedure *names_learn_code(struct thread *thread, PyObject *code, PyObject *globals);

HOT struct procedure *names_of_code(struct thread *thread, PyObject *code, PyObject *globals) {
    void *procedure;
    py.get_code_slot(code, code_slot, &procedure);
    return likely(procedure) ? procedure : names_learn_code(thread, code, globals);
}

/* Leaves a warning if the program has greenlets, whose switches no hook sees. Returns whether it has. */
bool names_check_for_greenlets(void);
