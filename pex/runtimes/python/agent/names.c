/* From a code object to its procedure. */
#include "runtimes/python/agent/names.h"

#include <string.h>

#include "agent/core/lock.h"
#include "runtimes/python/agent/heap/free_lists.h"
#include "runtimes/python/agent/tasks/schedulers.h"

enum { GENERATOR_FLAG = 0x20, AWAITING_FLAGS = 0x80 | 0x200 };

ssize_t code_slot = -1;
size_t code_extra_offset;

/* The pointer to the slots moves between versions. It is the one word of a code object that filling a slot changes. */
bool names_prepare(void) {
    void *before[64];
    size_t count = clamp(python_number(py.PyCode_Type, "__basicsize__") / sizeof *before, 0, COUNT_OF(before));
    PyObject *code = (code_slot = py.request_code_slot(NULL)) < 0 ? NULL : py.PyCode_NewEmpty("", "", 0);
    if (code) {
        memcpy(before, code, count * sizeof *before);
        py.set_code_slot(code, code_slot, &no_procedure);
        for (size_t word = 0; word < count; word++)
            if (((void **)code)[word] != before[word])
                code_extra_offset = word * sizeof *before;
    }
    bool works = code_extra_offset && names_peek(code) == &no_procedure;
    return python_succeeded(code) && works;
}

/* multiprocessing runs the main module again as __mp_main__. It is the same code, and has to add up with it. */
static bool is_main(const char *module) {
    return !strcmp(module, "__main__") || !strcmp(module, "__mp_main__");
}

static void copy_global(PyObject *globals, const char *name, const char *attribute, char text[static NAME_SIZE]) {
    PyObject *value = globals ? py.PyDict_GetItemString(globals, name) : NULL;
    attribute ? python_copy_attribute(value, attribute, text, NAME_SIZE) : python_copy_text(value, text, NAME_SIZE);
}

static void name_module(global_reader *read, PyObject *globals, const char *file, char program[static NAME_SIZE],
                        char module[static NAME_SIZE]) {
    static const char FROZEN[] = "<frozen ";
    if (!strncmp(file, FROZEN, strlen(FROZEN))) /* Their __name__ changes when importlib is first imported. */
        *(char *)mempcpy(module, file + strlen(FROZEN), strcspn(file + strlen(FROZEN), ">")) = 0;
    else
        read(globals, "__name__", NULL, module);
    if (is_main(module))
        read(globals, "__spec__", "name", module);
    else if (!*module)
        strcpy(module, basename(file));
    if (*module && !is_main(module)) {
        *(char *)mempcpy(program, module, strcspn(module, ".")) = 0;
        return;
    }
    /* A script. Code that it generated, such as a dataclass's __init__, has no file of its own. */
    read(*file == '<' ? globals : NULL, "__file__", NULL, module);
    strcpy(program, basename(*module ? module : file));
    strcpy(module, "__main__");
}

struct procedure *names_procedure(global_reader *read, PyObject *globals, const char *name, const char *file, int line,
                                  long flags) {
    char program[NAME_SIZE], module[NAME_SIZE];
    name_module(read, globals, file, program, module);
    return procedure_named(PYTHON_PROCEDURE, &(struct procedure_names){program, module, name, file, NULL}, line,
                           flags & (GENERATOR_FLAG | AWAITING_FLAGS));
}

struct procedure *names_learn_code(struct thread *thread, PyObject *code, PyObject *globals) {
    uint64_t began = ticks();
    struct hold hold = thread_hold(this_thread);
    struct python_aside aside = python_step_aside();
    char name[NAME_SIZE], file[NAME_SIZE];
    python_copy_attribute(code, "co_qualname", name, sizeof name);
    python_copy_attribute(code, "co_filename", file, sizeof file);
    long flags = python_number(code, "co_flags");
    struct procedure *procedure = names_procedure(copy_global, globals == py._Py_NoneStruct ? NULL : globals ?: py.PyEval_GetGlobals(), name, file, python_number(code, "co_firstlineno"), flags);
    if (procedure != &other_procedure) {
        procedure->awaits = flags & AWAITING_FLAGS;
        procedure->is_special |= procedure->awaits;
        procedure->polls_for_child =
            !strcmp(procedure->text, "subprocess") && !strcmp(procedure_name(procedure), "Popen._wait");
        procedure->schedules = schedulers_meet(procedure->text);
        if (procedure->schedules)
            free_lists_close_asyncio();
    }
    agent_lock(); /* With no GIL, two threads can be here for the same code. */
    py.set_code_slot(code, code_slot, procedure);
    agent_unlock();
    python_step_back(aside);
    if (thread->counting)
        clock_exclude(thread, began);
    thread_release(this_thread, hold);
    return procedure;
}
