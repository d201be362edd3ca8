/* Finding a job's CPython, and its threads. */
#include "runtimes/python/recorder/interpreter.h"

#include "recorder/core/memory.h"
#include "runtimes/native/recorder/unwind.h"

enum { MOST_STATES = 100000 };

enum { RUNTIME, VERSION, CODE_TYPE, TEXT_TYPE, EVALUATOR, SYMBOL_COUNT };
static const char *const SYMBOLS[SYMBOL_COUNT] = {"_PyRuntime", "Py_Version", "PyCode_Type", "PyUnicode_Type",
                                                  "_PyEval_EvalFrameDefault"};

/* False if the mapping holds no CPython. `interpreter` is filled in only for a version that can be read. */
static bool examine(struct space *space, struct mapping *mapping, struct interpreter *interpreter) {
    const struct image *image = space_image(space, mapping);
    Elf64_Sym found[SYMBOL_COUNT] = {0};
    if (image)
        image_symbols(image, SYMBOLS, found, SYMBOL_COUNT);
    if (!found[EVALUATOR].st_value)
        return false;
    uint64_t bias = mapping->bias;
    uint32_t version = found[VERSION].st_value ? memory_number(bias + found[VERSION].st_value, 4) : 0;
    int minor = version >> 16 & 0xFF;
    if (found[VERSION].st_value && !version) /* The loader has not mapped all of it yet. */
        return false;
    if (version >> 24 == 3 && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR)
        *interpreter =
            (struct interpreter){.python = {.read = memory_read,
                                            .minor = minor,
                                            .runtime = bias + found[RUNTIME].st_value,
                                            .code_type = bias + found[CODE_TYPE].st_value,
                                            .text_type = bias + found[TEXT_TYPE].st_value},
                                 .store = space->unwinder->cache.store,
                                 .job = space->job,
                                 .image = image,
                                 .runtime_size = found[RUNTIME].st_size,
                                 .evaluator_from = bias + found[EVALUATOR].st_value,
                                 .evaluator_to = bias + found[EVALUATOR].st_value + found[EVALUATOR].st_size};
    return true;
}

/* CPython is a library of its own, or part of the executable, which comes first. */
void *interpreter_find(struct space *space, struct job_entry *job) {
    struct interpreter found = {0};
    bool is_there = false;
    for (size_t at = 0; at < space->count && !is_there; at++) {
        const char *path = space->mappings[at].path;
        if (path && (!at || strstr(basename(path), "python") == basename(path) || strstr(path, "/libpython")))
            is_there = examine(space, &space->mappings[at], &found);
    }
    if (is_there && !found.image)
        job->remarks |= UNKNOWN_PYTHON;
    return found.image ? memcpy(allocate(sizeof found), &found, sizeof found) : NULL;
}

void interpreter_forget(void *engine) {
    struct interpreter *interpreter = engine;
    map_clear(&interpreter->codes, free);
    map_clear(&interpreter->states, NULL);
    map_clear(&interpreter->kinds, NULL);
    map_clear(&interpreter->requests.names, NULL);
    map_clear(&interpreter->greenlets.known, NULL);
    free(interpreter->greenlets.neighbours);
    free(interpreter);
}

/* Each entry of sys.modules is read once, until its table is made anew. */
uint64_t interpreter_module(const struct interpreter *interpreter, uint64_t state, const char *name,
                            struct module_search *search) {
    enum { INTERPRETER_AT = 16, DICT_KEYS = 2 };
    const struct python *python = &interpreter->python;
    if (search->found)
        return search->found;
    uint64_t modules = memory_word(memory_word(state + INTERPRETER_AT) + python->at.modules);
    uint64_t keys = memory_word(modules + python->at.head + DICT_KEYS * WORD);
    if (keys != search->keys)
        *search = (struct module_search){.keys = keys};
    return search->found = python_dict_search(python, modules, name, &search->searched);
}

/* A thread that is being started has its parent's id for a moment, and one that visits a subinterpreter has a state
 * in each. The newest comes first, so the first that has a frame is the one in use. */
static void list_states(struct interpreter *interpreter) {
    struct python *python = &interpreter->python;
    if (!python->at.interpreters_head)
        python_find_offsets(python);
    map_clear(&interpreter->states, NULL);
    struct state_walk walk = {.steps_left = MOST_STATES};
    while (python_next_state(python, &walk)) {
        uint32_t tid = memory_number(walk.state + python->at.native_thread_id, 4);
        void **known = map_at(&interpreter->states, tid + 1ull);
        if (!python_top_frame(python, (uintptr_t)*known, tid))
            *known = (void *)(uintptr_t)walk.state;
    }
    if (walk.steps_left == MOST_STATES) /* The runtime is not ready, and its table of offsets may not have been. */
        python->at.interpreters_head = 0;
}

uint64_t interpreter_top_frame(struct interpreter *interpreter, pid_t tid, uint64_t *state, bool may_search) {
    for (int try = 0;; try++) {
        uint64_t frame = python_top_frame(&interpreter->python, *state, tid);
        if (frame || try > may_search)
            return frame;
        if (try)
            list_states(interpreter);
        *state = (uintptr_t)*map_at(&interpreter->states, tid + 1);
    }
}
