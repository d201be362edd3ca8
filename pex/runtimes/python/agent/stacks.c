/* Threads and frames that were running before the hooks saw them. */
#include "runtimes/python/agent/stacks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/calls/stats.h"
#include "runtimes/python/agent/names.h"

enum { NAME_SIZE = sizeof(((struct thread_record *)0)->name) };

struct running {
    struct procedure *procedure;
    const void *mark;
};

/* The thread that is starting a `pex.collect` block, or 0. */
static pthread_t block_starter;

/* Pushes `frame` and all its callers, outermost first. */
static void adopt_frames(struct thread *thread, PyObject *frame, bool skip_innermost) {
    struct running *frames = NULL;
    size_t count = 0, room = 0;
    py.Py_IncRef(frame);
    while (frame) {
        struct running *grown = count < room ? frames : reallocarray(frames, room = 2 * room + 64, sizeof *frames);
        PyObject *code = py.PyFrame_GetCode(frame), *globals = py.PyFrame_GetGlobals(frame);
        if (grown)
            (frames = grown)[count++] =
                (struct running){names_of_code(thread, code, globals), hooks->mark_of(frame, code)};
        bool is_last = !grown || (block_starter == pthread_self() && frames[count - 1].procedure->selected);
        PyObject *caller = is_last ? NULL : py.PyFrame_GetBack(frame);
        py.Py_DecRef(code);
        py.Py_DecRef(globals);
        py.Py_DecRef(frame);
        frame = caller;
    }
    while (count-- > skip_innermost)
        calls_adopt(thread, frames[count].procedure, frames[count].mark);
    free(frames);
}

/* The threading module's object for a running thread, borrowed. */
static PyObject *thread_object(pthread_t ident) {
    PyObject *active = python_attribute(python_module("threading"), "_active"),
             *key = py.PyLong_FromUnsignedLong(ident);
    PyObject *object = active && key ? py.PyDict_GetItem(active, key) : NULL;
    py.Py_DecRef(active);
    py.Py_DecRef(key);
    return object;
}

static void name_thread(pid_t tid, PyObject *object, char name[static NAME_SIZE]) {
    char path[64];
    python_copy_attribute(object, "_name", name, NAME_SIZE);
    if (*name)
        return;
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
    if (tid == session.pid)
        strcpy(name, "MainThread");
    else if (kernel_read_file(path, name, NAME_SIZE))
        name[strcspn(name, "\n")] = 0;
}

/* A new thread's first call comes before the threading module has noted which thread it is. */
static PyObject *starting_thread_object(const struct entering *entering) {
    char function[32];
    python_copy_attribute(entering ? entering->code : NULL, "co_qualname", function, sizeof function);
    return strcmp(function, "Thread._bootstrap") ? NULL : hooks->first_argument(entering->call);
}

bool stacks_start_own_thread(struct thread *thread, const struct entering *entering) {
    char name[NAME_SIZE];
    PyObject *starting = starting_thread_object(entering);
    name_thread(thread->tid, starting ? starting : thread_object(pthread_self()), name);
    py.Py_DecRef(starting);
    if (!stats_start_thread(thread, name))
        return false;
    adopt_frames(thread, py.PyEval_GetFrame(), entering && hooks->enters_in_callee);
    return true;
}

void stacks_start_block(void) {
    block_starter = pthread_self();
    python_catch_up(NULL);
    block_starter = 0;
}

static pid_t tid_of(pthread_t ident) {
    clockid_t clock;
    return pthread_getcpuclockid(ident, &clock) ? 0 : ~(clock >> 3);
}

void stacks_start_other_threads(void) {
    /* With no GIL their frames cannot be walked safely. Each adopts its own when it next meets a hook. */
    bool free_threaded = py.header_size > 2 * sizeof(void *) && py.minor >= 13;
    uint32_t epoch = control.epoch;
    PyObject *lister = free_threaded ? NULL : py.PySys_GetObject("_current_frames");
    PyObject *frames = lister ? py.PyObject_CallFunction(lister, NULL) : NULL, *key, *frame;
    for (ssize_t position = 0; frames && py.PyDict_Next(frames, &position, &key, &frame);) {
        pthread_t ident = py.PyLong_AsUnsignedLong(key);
        pid_t tid = ident == pthread_self() ? 0 : tid_of(ident);
        struct thread *thread = tid ? thread_prepare(tid) : NULL;
        char name[NAME_SIZE];
        if (!thread || thread->counting || thread->busy)
            continue;
        name_thread(tid, thread_object(ident), name);
        if (stats_start_thread(thread, name)) {
            thread->counting = false; /* The thread may be doing I/O, with no GIL. */
            adopt_frames(thread, frame, false);
            thread->counting = true;
            thread->epoch = epoch;
        }
    }
    python_succeeded(frames);
}

void stacks_rebuild(struct thread *thread) {
    clock_charge(thread);
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    struct python_aside aside = python_step_aside();
    calls_unwind(thread);
    adopt_frames(thread, py.PyEval_GetFrame(), false);
    python_step_back(aside);
    clock_exclude(thread, began);
    thread_release(thread, hold);
}
