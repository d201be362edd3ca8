/* From a code object to its procedure. */
#pragma once

#include "agent/calls/calls.h"
#include "runtimes/python/agent/api.h"
#include "runtimes/python/common/python.h"

/* Each code object carries its procedure in a slot of ours, so that we hold no reference to it. */
SHARED ssize_t code_slot;

/* Where in a code object its slots are found, in bytes. */
SHARED size_t code_extra_offset;

/* Takes the slot. False if there is none. */
bool names_prepare(void);

/* NULL if the code has not been met yet. This is what CPython's own function does, without the call. */
HOT struct procedure *names_peek(const PyObject *code) {
    const struct {
        ssize_t size;
        struct procedure *slots[];
    } *extra = *(void *const *)((const char *)code + code_extra_offset);
    return likely(extra && code_slot < extra->size) ? extra->slots[code_slot] : NULL;
}

/* Copies the text of a global, or of its attribute unless that is NULL. With no such text, or no globals, it gives "".
 */
typedef void global_reader(PyObject *globals, const char *name, const char *attribute, char text[static NAME_SIZE]);

/* The procedure of code that has this name, file, first line and flags. It calls nothing of Python's itself. */
struct procedure *names_procedure(global_reader *read, PyObject *globals, const char *name, const char *file, int line,
                                  long flags);

/* `globals` may be NULL for those of the running frame, or None for code that has no frame. */
struct procedure *names_learn_code(struct thread *thread, PyObject *code, PyObject *globals);

HOT struct procedure *names_of_code(struct thread *thread, PyObject *code, PyObject *globals) {
    struct procedure *procedure = names_peek(code);
    return likely(procedure) ? procedure : names_learn_code(thread, code, globals);
}
