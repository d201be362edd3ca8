/* Python's coroutines and asynchronous generators. */
#include "runtimes/python/agent/tasks/coroutines.h"

#include <string.h>

#include "runtimes/python/agent/stacks.h"

static size_t frame_offset;

void python_coroutines_prepare(void) {
    /* The object ends with the fixed part of the frame. */
    frame_offset = python_number(py.PyCoro_Type, "__basicsize__") - python_layout.at.localsplus;
    task_table_needs_lock = python_layout.is_free_threaded;
}

bool python_is_coroutine(const PyObject *object) {
    return python_type(object) == py.PyCoro_Type;
}

const void *python_frame_of_coroutine(const PyObject *coroutine) {
    return (const char *)coroutine + frame_offset;
}

void python_coroutine_yielded(struct thread *thread, const void *frame, const PyObject *code, const PyObject *value) {
    const PyObject *owner = (const PyObject *)((const char *)frame - frame_offset);
    if (python_type(owner) == py.PyAsyncGen_Type &&
        !strcmp(python_type_name(python_type(value)), "async_generator_wrapped_value"))
        coroutines_yield(thread, frame, code);
    else
        coroutines_await(thread, frame, code, value);
}

void python_coroutine_scheduled(PyObject *coroutine) {
    struct thread *thread = python_is_coroutine(coroutine) && python_is_counting() ? python_thread() : NULL;
    if (!thread)
        return;
    const char *frame = python_frame_of_coroutine(coroutine);
    uintptr_t code = *(const uintptr_t *)(frame + python_layout.at.executable) & ~REFERENCE_TAGS;
    tasks_note_start(thread, frame, (const void *)code);
}
