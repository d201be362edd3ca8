/* Lets a Python read its own frames and code with the frame walker. */
#include <string.h>

#include "runtimes/python/common/python.h"

extern const char _PyRuntime[], PyCode_Type[], PyUnicode_Type[];
static struct python python;

static bool read_own(uint64_t address, void *buffer, size_t size) {
    return memcpy(buffer, (void *)address, size);
}

void prepare(int minor) {
    python = (struct python){read_own, minor, (uintptr_t)_PyRuntime, (uintptr_t)PyCode_Type, (uintptr_t)PyUnicode_Type};
    python_find_offsets(&python);
}

int text_of(uint64_t object, char *text, int size) {
    return python_text(&python, object, text, size);
}

int lines_of(uint64_t address, struct line_run *runs, int most) {
    struct python_code code;
    return python_read_code(&python, address, &code) ? python_lines(&python, &code, runs, most) : 0;
}

/* Gives each frame's code and instruction, and returns how many words that is. */
int stack_of(uint32_t tid, uint64_t *words) {
    uint64_t address = 0;
    for (struct state_walk walk = {.steps_left = 100}; !address && python_next_state(&python, &walk);)
        address = python_top_frame(&python, walk.state, tid);
    int count = 0;
    struct python_code code;
    for (struct python_frame frame; python_read_frame(&python, address, &frame); address = frame.previous)
        if (frame.kind != ENTRY_FRAME && python_read_code(&python, frame.code, &code) &&
            !python_is_shim(&python, &code)) {
            words[count++] = frame.code;
            words[count++] = python_instruction_index(&python, &frame, code.length);
        }
    return count;
}
