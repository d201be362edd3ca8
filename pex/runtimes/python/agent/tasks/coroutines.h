/* Python's coroutines and asynchronous generators. Each is known by the address of its frame, which is a part of it. */
#pragma once

#include "agent/calls/tasks/coroutines.h"
#include "runtimes/python/agent/api.h"

/* Before any other function of this folder. */
void python_coroutines_prepare(void);

bool python_is_coroutine(const PyObject *object);
/* For a coroutine or an asynchronous generator. */
const void *python_frame_of_coroutine(const PyObject *coroutine);

/* For the coroutine on top of the stack, which has yielded `value`. */
void python_coroutine_yielded(struct thread *thread, const void *frame, const PyObject *code, const PyObject *value);
/* The running code has made a task of this object. */
void python_coroutine_scheduled(PyObject *coroutine);
