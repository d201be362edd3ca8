/* Threads and frames that were running before the hooks saw them. */
#include "runtimes/python/agent/stacks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/calls/requests/requests.h"
#include "agent/calls/stats.h"
#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/earlier.h"
#include "runtimes/python/agent/tasks/greenlets.h"
#include "runtimes/python/agent/tasks/suspended.h"

enum { THREAD_NAME_SIZE = sizeof(((struct thread_record *)0)->name) };

/* A thread's frames, innermost first. It holds references, as naming a frame or a thread can let other threads run. */
struct stack {
    struct stack *next;
    pthread_t ident;
    size_t depth;
    struct earlier_request request;
    struct running {
        PyObject *code, *globals;
        const void *address, *mark;
        struct procedure *procedure;
    } frames[];
};

struct python python_layout;
/* The thread that is starting a `pex.collect` block, or 0. */
static pthread_t block_starter;
/* The thread that is to take the tasks that are suspended, once it starts, or 0. */
static pthread_t loop_thread;

void stacks_prepare(void) {
    py.main_interpreter = py.PyInterpreterState_Main();
    python_layout = (struct python){.read = python_read_directly,
                                    .minor = py.minor,
                                    .runtime = (uintptr_t)py._PyRuntime,
                                    .code_type = (uintptr_t)py.PyCode_Type,
                                    .text_type = (uintptr_t)py.PyUnicode_Type};
    python_find_offsets(&python_layout);
}

/* Returns the depth, and fills in `frames` unless it is NULL. */
static size_t walk_frames(uint64_t innermost, struct running *frames) {
    size_t depth = 0;
    struct python_frame frame;
    struct python_code code;
    for (uint64_t at = innermost; python_read_frame(&python_layout, at, &frame); at = frame.previous) {
        if (frame.kind == ENTRY_FRAME ||
            (python_read_code(&python_layout, frame.code, &code) && python_is_shim(&python_layout, &code)))
            continue;
        if (frames)
            frames[depth] = (struct running){.code = (PyObject *)frame.code,
                                             .globals = (PyObject *)frame.globals,
                                             .address = (void *)at,
                                             .mark = (void *)(hooks->marks_by_frame ? at : frame.code)};
        depth++;
    }
    return depth;
}

/* NULL if there are no frames, or no memory. They must be the caller's, or stand still for want of the GIL. */
static struct stack *copy_frames(uint64_t innermost) {
    size_t depth = walk_frames(innermost, NULL);
    struct stack *stack = depth ? malloc(sizeof *stack + depth * sizeof *stack->frames) : NULL;
    if (!stack)
        return NULL;
    *stack = (struct stack){.depth = depth};
    walk_frames(innermost, stack->frames);
    while (depth--) {
        py.Py_IncRef(stack->frames[depth].code);
        py.Py_IncRef(stack->frames[depth].globals);
        earlier_examine(&stack->request, stack->frames[depth].address, stack->frames[depth].code);
    }
    return stack;
}

static struct stack *copy_stack(uint64_t state) {
    struct stack *stack = copy_frames(python_top_frame(&python_layout, state, ANY_THREAD));
    if (stack)
        stack->ident = python_thread_ident(&python_layout, state);
    return stack;
}

static void free_stack(struct stack *stack) {
    while (stack && stack->depth--) {
        py.Py_DecRef(stack->frames[stack->depth].code);
        py.Py_DecRef(stack->frames[stack->depth].globals);
    }
    if (stack)
        earlier_free(&stack->request);
    free(stack);
}

/* A stack that is made anew has had its requests counted. */
static void adopt_frame(struct thread *thread, const struct stack *stack, size_t level, bool is_anew) {
    const struct running *frame = &stack->frames[level];
    const struct frame *caller = thread->top;
    if (frame->address == stack->request.frame && !is_anew)
        earlier_adopt(thread, &stack->request,
                      &(struct step){.key = frame->address, .mark = frame->mark, .procedure = frame->procedure},
                      level + 1 < stack->depth ? frame[1].code : NULL);
    else
        calls_adopt(thread, frame->procedure, frame->mark);
    if (thread->top != caller && !is_anew)
        requests_adopt_procedure(thread);
}

/* Pushes the frames, outermost first. */
static void adopt_frames(struct thread *thread, struct stack *stack, bool skip_innermost, bool is_anew) {
    size_t count = 0;
    while (count < stack->depth) {
        struct running *frame = &stack->frames[count++];
        frame->procedure = names_of_code(thread, frame->code, frame->globals);
        if (frame->procedure->awaits && !hooks->marks_by_frame)
            frame->mark = coroutine_mark(frame->code);
        if (block_starter == pthread_self() && frame->procedure->selected)
            break;
    }
    while (count-- > skip_innermost)
        adopt_frame(thread, stack, count, is_anew);
}

static void adopt_and_free(struct thread *thread, struct stack *stack, bool skip_innermost, bool is_anew) {
    if (stack)
        adopt_frames(thread, stack, skip_innermost, is_anew);
    free_stack(stack);
}

void stacks_adopt_from(struct thread *thread, uint64_t innermost) {
    adopt_and_free(thread, copy_frames(innermost), false, false);
}

static void adopt_running(struct thread *thread, const struct entering *entering, bool is_anew) {
    if (!stacks_running_frame())
        return;
    struct python_aside aside = python_step_aside();
    adopt_and_free(thread, copy_stack((uintptr_t)py.PyThreadState_Get()), entering && hooks->enters_in_callee, is_anew);
    python_step_back(aside);
}

void stacks_adopt_running(struct thread *thread, const struct entering *entering) {
    adopt_running(thread, entering, false);
}

static void adopt_tasks(struct thread *thread, pthread_t ident) {
    if (ident == loop_thread) {
        loop_thread = 0;
        suspended_adopt(thread);
    }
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

static void name_thread(pid_t tid, PyObject *object, char name[static THREAD_NAME_SIZE]) {
    char path[64];
    python_copy_attribute(object, "_name", name, THREAD_NAME_SIZE);
    if (*name)
        return;
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
    if (tid == session.pid)
        strcpy(name, "MainThread");
    else if (kernel_read_file(path, name, THREAD_NAME_SIZE))
        name[strcspn(name, "\n")] = 0;
}

/* A new thread's first call comes before the threading module has noted which thread it is. */
static PyObject *starting_thread_object(const struct entering *entering) {
    char function[32];
    python_copy_attribute(entering ? entering->code : NULL, "co_qualname", function, sizeof function);
    return strcmp(function, "Thread._bootstrap") ? NULL : hooks->first_argument(entering->call);
}

bool stacks_start_own_thread(struct thread *thread, const struct entering *entering) {
    char name[THREAD_NAME_SIZE];
    PyObject *starting = starting_thread_object(entering);
    name_thread(thread->tid, starting ? starting : thread_object(pthread_self()), name);
    py.Py_DecRef(starting);
    if (!stats_start_thread(thread, name))
        return false;
    adopt_tasks(thread, pthread_self());
    stacks_adopt_running(thread, entering);
    if (!starting)
        python_greenlets_follow(thread, false, entering);
    return true;
}

void stacks_start_block(void) {
    block_starter = pthread_self();
    python_catch_up(NULL);
    block_starter = 0;
}

static bool runs_scheduler(const struct stack *stack) {
    for (const struct running *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        if (names_of_code(this_thread, frame->code, frame->globals)->schedules)
            return true;
    return false;
}

/* A suspended task does not tell which thread ran it. The oldest with an event loop is taken, or else the oldest. */
static pthread_t find_loop_thread(const struct stack *stacks) {
    pthread_t oldest = 0, with_loop = 0;
    for (const struct stack *stack = stacks; stack; stack = stack->next) {
        oldest = stack->ident;
        with_loop = runs_scheduler(stack) ? oldest : with_loop;
    }
    return with_loop ?: oldest;
}

void stacks_start_other_threads(void) {
    uint32_t epoch = control.epoch;
    struct stack *stacks = NULL, **end = &stacks;
    struct state_walk walk = {.steps_left = SIZE_MAX, .only_interpreter = (uintptr_t)py.PyInterpreterState_Get()};
    /* With no GIL their frames cannot be walked safely. Each adopts its own when it next meets a hook. */
    while (!python_layout.is_free_threaded && python_next_state(&python_layout, &walk))
        if ((*end = copy_stack(walk.state)))
            end = &(*end)->next;
    loop_thread = find_loop_thread(stacks);
    for (struct stack *stack; (stack = stacks); stacks = stack->next, free_stack(stack)) {
        pid_t tid = stack->ident == pthread_self() ? 0 : kernel_tid_of(stack->ident);
        struct thread *thread = tid ? thread_prepare(tid) : NULL;
        char name[THREAD_NAME_SIZE];
        if (!thread || thread->counting || thread->busy)
            continue;
        name_thread(tid, thread_object(stack->ident), name);
        if (stats_start_thread(thread, name)) {
            thread->counting = false; /* The thread may be doing I/O, with no GIL. */
            adopt_tasks(thread, stack->ident);
            adopt_frames(thread, stack, false, false);
            thread->counting = true;
            thread->epoch = python_has_greenlets() ? NO_EPOCH : epoch; /* Only it can follow its own switches. */
        }
    }
}

void stacks_rebuild(struct thread *thread) {
    clock_charge(thread);
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    calls_unwind(thread);
    adopt_running(thread, NULL, true);
    clock_exclude(thread, began);
    thread_release(thread, hold);
}
