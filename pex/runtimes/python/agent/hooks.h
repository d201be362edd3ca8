/* Putting Python's hooks in and taking them out, as the session's state asks. Most of it needs the GIL. */
#pragma once

#include "agent/calls/calls.h"
#include "runtimes/agent.h"
#include "runtimes/python/agent/api.h"

/* One way of hooking calls. */
struct python_hooks {
    bool (*install)(void);
    void (*remove)(void);
    /* The first argument of the call that is being entered, as a new reference. `call` is the hook's own token. */
    PyObject *(*first_argument)(void *call);
    /* Whether the interpreter's current frame is already the callee's when the hook is entered. */
    bool enters_in_callee;
    /* Whether a call's stack entry is marked by the interpreter's frame, and not by its code. */
    bool marks_by_frame;
};

SHARED const struct runtime python_runtime;
SHARED const struct python_hooks evaluator_hooks, monitoring_hooks, *hooks;

/* The call that a hook is entering. */
struct entering {
    void *call;
    PyObject *code, *globals;
};

/* Starts counting this interpreter's calls in the open session. */
bool python_start(void);
/* Takes the hooks out for good. */
void python_stop(void);
/* Stops with a warning, as no hooks can be had. */
void python_give_up(void);
/* As `python_stop`, after charging every thread up to now. */
void python_close(void);
/* The next two functions need no GIL. */
void python_forked(void);
bool python_is_counting(void);
/* Counts every Python function from now on, whatever `pgm` says. It needs the GIL, and waits for it only if it may. */
void python_count_everything(bool may_wait);

/* For a hook whose thread is not current: follows the session's state, and returns the thread if it is to count. */
struct thread *python_catch_up(const struct entering *entering);

HOT struct thread *python_thread(void) {
    struct thread *thread = this_thread;
    return likely(thread_is_current(thread)) ? thread : python_catch_up(NULL);
}
