/* CPython as a runtime of the sampler. */
#include <stdio.h>

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/asyncio.h"
#include "runtimes/python/recorder/extensions.h"
#include "runtimes/python/recorder/greenlets.h"
#include "runtimes/python/recorder/requests.h"
#include "runtimes/python/recorder/tasks.h"
#include "runtimes/python/recorder/trio.h"

static struct reading read_stack(void *interpreter, struct runtime_thread *thread,
                                 const struct stack_request *request) {
    uint64_t position = thread->position;
    struct python_stack stack;
    memory_look_at(request->memory);
    uint64_t task = thread->loop ? asyncio_running_task(interpreter, thread) : 0;
    struct reading reading = python_read_stack(interpreter, thread, request, &stack);
    if (reading.result == READ_STACK && request->snapshot && is_outside_python(&stack, request->snapshot))
        reading.result = NO_FRAMES;
    if (reading.result == READ_STACK) {
        if (task)
            python_add_awaiters(interpreter, task, &stack);
        else
            reading.may_gain_callers = !python_add_pool_awaiters(interpreter, &stack);
        requests_name(interpreter, &stack);
        reading.in_extension = extensions_weave(interpreter, request->space, &stack, request->snapshot, request->path);
    } else {
        thread->object = 0;
    }
    thread->is_main_thread = request->is_main_thread;
    reading.has_advanced = position != thread->position;
    thread->has_name = thread->object || (thread->position && request->is_main_thread);
    return reading;
}

/* Under an event loop, as with SQLAlchemy, a suspended greenlet is a part of a task that is counted already. */
static void list_tasks(void *interpreter, struct runtime_thread *thread, struct space *space, struct task_list *list) {
    asyncio_list_tasks(interpreter, thread, space, list);
    if (!thread->loop && !trio_list_tasks(interpreter, thread, list))
        greenlets_list(interpreter, thread, list);
}

static bool read_suspended(struct interpreter *interpreter, const struct runtime_thread *thread, uint64_t entry,
                           struct python_stack *stack) {
    python_stack_clear(stack);
    if (thread->loop) {
        uint64_t task = asyncio_task(interpreter, thread->loop, entry);
        return task && python_read_task(interpreter, task, stack);
    }
    if (thread->loop_frame)
        return python_add_coroutine(interpreter, slot_of_kind(interpreter, entry, GENERATOR_OBJECT), stack);
    return greenlet_read(interpreter, thread, entry, stack);
}

static bool read_task(void *interpreter, const struct runtime_thread *thread, uint64_t entry, struct path *path) {
    struct python_stack stack;
    if (!read_suspended(interpreter, thread, entry, &stack))
        return false;
    requests_name(interpreter, &stack);
    extensions_weave(interpreter, NULL, &stack, NULL, path);
    return true;
}

/* The main thread's stack shows no threading.Thread. */
static bool read_thread_name(void *engine, const struct runtime_thread *thread, char *name, size_t size) {
    const struct python *python = &((struct interpreter *)engine)->python;
    return thread->object ? python_text(python, python_instance_attribute(python, thread->object, "_name"), name, size)
                          : (size_t)snprintf(name, size, "MainThread");
}

/* The GIL's mutexes and conditions lie in _PyRuntime. Every other lock sleeps on a word in the heap or on a stack. */
static bool is_engine_lock(const void *engine, uint64_t address) {
    const struct interpreter *interpreter = engine;
    return address - interpreter->python.runtime < interpreter->runtime_size;
}

const struct runtime_reader python_reader = {.detect = interpreter_find,
                                             .forget = interpreter_forget,
                                             .read_stack = read_stack,
                                             .copy_stack = python_copy_stack,
                                             .read_thread_name = read_thread_name,
                                             .is_engine_lock = is_engine_lock,
                                             .list_tasks = list_tasks,
                                             .read_task = read_task};
