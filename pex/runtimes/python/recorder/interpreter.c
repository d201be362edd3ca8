/* Finding a job's CPython, and its threads. */
#include "runtimes/python/recorder/interpreter.h"

#include "recorder/core/memory.h"
#include "runtimes/native/recorder/unwind.h"

enum { MOST_STATES = 100000 };

enum { RUNTIME, VERSION, CODE_TYPE, TEXT_TYPE, EVALUATOR, SYMBOL_COUNT };
static const char *const SYMBOLS[SYMBOL_COUNT] = {"_PyRuntime", "Py_Version", "PyCode_Type", "PyUnicode_Type",
                                                  "_PyEval_EvalFrameDefault"};

static void lay_out(struct python *python) {
    python->is_free_threaded = python_lay_out(python->minor, python->runtime, memory_word, &python->at);
}

static enum python_search examine(struct space *space, struct mapping *mapping, struct python *python) {
    const struct image *image = space_image(space, mapping);
    Elf64_Sym found[SYMBOL_COUNT] = {0};
    if (image)
        image_symbols(image, SYMBOLS, found, SYMBOL_COUNT);
    if (!found[EVALUATOR].st_value)
        return NO_PYTHON;
    uint64_t bias = mapping->bias;
    uint32_t version = found[VERSION].st_value ? memory_number(bias + found[VERSION].st_value, 4) : 0;
    int minor = version >> 16 & 0xFF;
    if (found[VERSION].st_value && !version) /* The loader has not mapped all of it yet. */
        return NO_PYTHON;
    if (version >> 24 != 3 || minor < OLDEST || minor > NEWEST)
        return UNSUPPORTED_PYTHON;
    *python = (struct python){.minor = minor,
                              .image = image,
                              .runtime = bias + found[RUNTIME].st_value,
                              .code_type = bias + found[CODE_TYPE].st_value,
                              .text_type = bias + found[TEXT_TYPE].st_value,
                              .evaluator_from = bias + found[EVALUATOR].st_value,
                              .evaluator_to = bias + found[EVALUATOR].st_value + found[EVALUATOR].st_size};
    return FOUND_PYTHON;
}

/* It is a library of its own, or part of the executable, which comes first. */
enum python_search python_find(struct space *space, struct python *python) {
    enum python_search result = NO_PYTHON;
    for (size_t at = 0; at < space->count && result == NO_PYTHON; at++) {
        const char *path = space->mappings[at].path;
        if (path && (!at || strstr(basename(path), "python") == basename(path) || strstr(path, "/libpython")))
            result = examine(space, &space->mappings[at], python);
    }
    python->store = space->unwinder->cache.store;
    return result;
}

void python_forget(struct python *python) {
    map_clear(&python->codes, free);
    map_clear(&python->states, NULL);
    *python = (struct python){0};
}

static uint64_t frame_of(const struct python *python, uint64_t state) {
    uint64_t frame = memory_word(state + python->at.current_frame);
    /* Before 3.13 that is a structure on the C stack, which points to the frame. */
    return frame && python->minor < FIRST_THAT_TELLS ? memory_word(frame + (python->minor == OLDEST) * 8) : frame;
}

static bool is_state_of(const struct python *python, uint64_t state, pid_t own_tid) {
    return state && memory_word(state + python->at.native_thread_id) == (uint64_t)own_tid;
}

/* A thread that is being started has its parent's id for a moment, and one that visits a subinterpreter has a state
 * in each. The lists have the newest first, so the first that has a frame is the one in use. */
static void list_states(struct python *python) {
    size_t steps = 0;
    if (!python->at.interpreters_head)
        lay_out(python);
    map_clear(&python->states, NULL);
    const struct python_layout *at = &python->at;
    for (uint64_t interpreter = memory_word(python->runtime + at->interpreters_head);
         interpreter && ++steps < MOST_STATES; interpreter = memory_word(interpreter + at->interpreter_next))
        for (uint64_t state = memory_word(interpreter + at->threads_head); state && ++steps < MOST_STATES;
             state = memory_word(state + at->thread_next)) {
            void **known = map_at(&python->states, memory_number(state + at->native_thread_id, 4) + 1);
            if (!*known || !frame_of(python, (uintptr_t)*known))
                *known = (void *)(uintptr_t)state;
        }
    if (!steps) /* The runtime is not ready, and its table may not have been. */
        python->at.interpreters_head = 0;
}

uint64_t python_top_frame(struct python *python, pid_t own_tid, uint64_t *state, bool may_search) {
    for (int try = 0;; try++) {
        uint64_t frame = is_state_of(python, *state, own_tid) ? frame_of(python, *state) : 0;
        if (frame || try > may_search)
            return frame;
        if (try)
            list_states(python);
        *state = (uintptr_t)*map_at(&python->states, own_tid + 1);
    }
}
