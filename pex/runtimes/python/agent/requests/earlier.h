/* Web requests that were in progress when the hooks went in. The arguments of their frames tell of them. */
#pragma once

#include "agent/calls/tasks/coroutines.h"
#include "runtimes/python/agent/api.h"

/* What the frames of one stack say. It holds references, as the frames may have ended by the time they are named. */
struct earlier_request {
    const void *frame;      /* The outermost that has an application's arguments, or NULL. */
    PyObject *environment;  /* Or the scope. */
    PyObject *of_framework; /* Django's object for the request. */
    bool is_asgi;
    bool is_streaming;  /* The application has returned, and `frame` is that of the server, which sends the body. */
    const void *caller; /* The frame that was examined last. */
    PyObject *caller_code;
};

/* Call this for each frame, from the outermost inwards. It lets no other thread run. */
void earlier_examine(struct earlier_request *found, const void *frame, PyObject *code);
void earlier_free(struct earlier_request *found);

/* Adopts `found->frame`, which `step` describes, below its request. `server` is the code that called it. */
void earlier_adopt(struct thread *thread, const struct earlier_request *found, const struct step *step,
                   const void *server);
/* For a suspended task. Gives the step of `found->frame` its request, and returns the context for that step. */
uint64_t earlier_resume(struct thread *thread, const struct earlier_request *found, struct step *step,
                        const void *server);
