/* The frame of `trio.run` has the runner in a variable, and a slot of that has the set of its tasks. */
#include "runtimes/python/recorder/trio.h"

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/code.h"
#include "runtimes/python/recorder/types.h"

static uint64_t runner_in(struct interpreter *interpreter, uint64_t address, uint64_t code) {
    enum { MOST_LOCALS = 16 };
    const struct python *python = &interpreter->python;
    for (size_t local = 0; local < MOST_LOCALS; local++)
        if (python_text_is(python, code_local_name(interpreter, code, local), "runner"))
            return memory_word(address + python->at.localsplus + local * WORD) & ~REFERENCE_TAGS;
    return 0;
}

/* The frame stays where it is for the whole run, while those inside it may change as they are read. */
static uint64_t find_frame(struct interpreter *interpreter, const struct runtime_thread *thread, uint64_t globals) {
    const struct python *python = &interpreter->python;
    struct python_frame frame;
    struct python_code code;
    uint64_t address = thread->loop_frame ?: python_top_frame(python, thread->state, ANY_THREAD);
    for (int steps = 0; steps < 4 * MOST_FRAMES && python_read_frame(python, address, &frame); steps++) {
        if (frame.kind == CALL_FRAME && frame.globals == globals && python_read_code(python, frame.code, &code) &&
            python_text_is(python, code.qualname, "run"))
            return address;
        address = frame.previous;
    }
    return 0;
}

bool trio_list_tasks(struct interpreter *interpreter, struct runtime_thread *thread, struct task_list *list) {
    uint64_t module = interpreter_module(interpreter, thread->state, "trio._core._run", &interpreter->trio);
    struct python_frame frame;
    thread->loop_frame = module ? find_frame(interpreter, thread, member_of(interpreter, module, 0)) : 0;
    if (!thread->loop_frame || !python_read_frame(&interpreter->python, thread->loop_frame, &frame))
        return false;
    uint64_t tasks = slot_of_kind(interpreter, runner_in(interpreter, thread->loop_frame, frame.code), SET_OBJECT);
    if (tasks)
        set_list(interpreter, tasks, list);
    else
        thread->loop_frame = 0;
    return tasks;
}
