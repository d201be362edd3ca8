/* The frame walker: from _PyRuntime to a thread's state, from there to its frames, and from a frame to its code. */
#include "runtimes/python/common/python.h"

void python_find_offsets(struct python *python) {
    enum { FREE_THREADED_AT = 16, MORE_HEAD = 16 };
    const uint64_t *given = (const uint64_t *)&PYTHON_OFFSETS[python->minor - OLDEST_MINOR];
    struct python_offsets *at = &python->at;
    for (uint64_t *offset = (uint64_t *)at; offset < (uint64_t *)(at + 1); offset++, given++)
        *offset = *given & DEBUG(0) ? (uint16_t)python_word(python, python->runtime + (uint32_t)*given) : *given;
    python->is_free_threaded =
        python->minor >= FIRST_WITH_DEBUG_OFFSETS && python_word(python, python->runtime + FREE_THREADED_AT);
    at->head += python->is_free_threaded * MORE_HEAD;
    at->generator_frame += python->is_free_threaded * MORE_HEAD;
    at->cached_keys += python->is_free_threaded * MORE_HEAD;
}

bool python_next_state(const struct python *python, struct state_walk *walk) {
    const struct python_offsets *at = &python->at;
    while (walk->steps_left) {
        if (walk->state) {
            walk->state = python_word(python, walk->state + at->thread_next);
        } else {
            uint64_t link =
                walk->interpreter ? walk->interpreter + at->interpreter_next : python->runtime + at->interpreters_head;
            if ((walk->interpreter && walk->only_interpreter) ||
                !(walk->interpreter = walk->only_interpreter ?: python_word(python, link)))
                return false;
            walk->state = python_word(python, walk->interpreter + at->threads_head);
        }
        walk->steps_left--;
        if (walk->state)
            return true;
    }
    return false;
}

uint64_t python_thread_ident(const struct python *python, uint64_t state) {
    return python_word(python, state + python->at.native_thread_id - WORD);
}

uint64_t python_top_frame(const struct python *python, uint64_t state, uint32_t tid) {
    const struct python_offsets *at = &python->at;
    struct structure copy;
    if (!structure_read(python, state, at->native_thread_id + WORD, &copy) ||
        (tid != ANY_THREAD && FIELD(copy, at->native_thread_id, uint64_t) != tid))
        return 0;
    uint64_t frame = FIELD(copy, at->current_frame, uint64_t);
    /* Before 3.13 the state points to a structure on the C stack, which points to the frame. */
    return frame && python->minor < 13 ? python_word(python, frame + (python->minor == 11) * WORD) : frame;
}

bool python_read_frame(const struct python *python, uint64_t address, struct python_frame *frame) {
    enum { OWNED_BY_GENERATOR = 1, OWNED_BY_INTERPRETER = 3, LAST_OWNER = 4, STACKTOP_AT = 64 };
    const struct python_offsets *at = &python->at;
    struct structure copy;
    if (!structure_read(python, address, at->localsplus, &copy))
        return false;
    uint8_t owner = FIELD(copy, at->owner, uint8_t);
    *frame = (struct python_frame){
        .kind = owner >= OWNED_BY_INTERPRETER ? ENTRY_FRAME
                : owner == OWNED_BY_GENERATOR ? GENERATOR_FRAME
                                              : CALL_FRAME,
        .bytecode_copy = at->co_tlbc ? FIELD(copy, at->tlbc_index, uint32_t) : 0,
        .previous = FIELD(copy, at->previous, uint64_t),
        .code = FIELD(copy, at->executable, uint64_t) & ~REFERENCE_TAGS,
        .instruction = FIELD(copy, at->instr_ptr, uint64_t),
        .function = FIELD(copy, at->funcobj, uint64_t) & ~REFERENCE_TAGS,
        .globals = FIELD(copy, at->globals, uint64_t),
        .may_have_raised = python->minor < 14 && FIELD(copy, STACKTOP_AT, int32_t) >= 0,
        .is_entry = python->minor == 11 && FIELD(copy, at->owner - 1, uint8_t),
    };
    return owner <= LAST_OWNER && (frame->kind != ENTRY_FRAME || python->minor > 11);
}

bool python_read_code(const struct python *python, uint64_t address, struct python_code *code) {
    enum { LONGEST_CODE = 1 << 22, VERSION_AFTER_LINE = 24 };
    const struct python_offsets *at = &python->at;
    struct structure copy;
    if (!structure_read(python, address, at->linetable + WORD, &copy) ||
        FIELD(copy, at->head - WORD, uint64_t) != python->code_type)
        return false;
    /* The counts of its stack's slots and of its variables lie on either side of the first line. */
    uint64_t stack_slots = FIELD(copy, at->firstlineno - 4, uint32_t),
             variables = FIELD(copy, at->firstlineno + 4, uint32_t);
    *code = (struct python_code){
        .length = FIELD(copy, at->head, uint64_t),
        .frame_size = at->localsplus + WORD * (stack_slots + variables),
        .filename = FIELD(copy, at->filename, uint64_t),
        .qualname = FIELD(copy, at->qualname, uint64_t),
        .linetable = FIELD(copy, at->linetable, uint64_t),
        .version = FIELD(copy, at->firstlineno + VERSION_AFTER_LINE, uint32_t),
        .first_line = FIELD(copy, at->firstlineno, int32_t),
    };
    uint64_t hash = 0,
             parts[] = {code->length, code->first_line, code->filename, code->qualname, code->linetable, address};
    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
        hash = ((hash ^ hash >> 32) + parts[part]) * 0x9E3779B97F4A7C15;
    code->fingerprint = hash | 1;
    return code->length && code->length <= LONGEST_CODE;
}

int64_t python_instruction_index(const struct python *python, const struct python_frame *frame, uint64_t length) {
    uint64_t start = frame->code + python->at.bytecode;
    if (frame->bytecode_copy)
        start = python_word(python, python_word(python, frame->code + python->at.co_tlbc) +
                                        (1ull + frame->bytecode_copy) * WORD);
    int64_t index = (int64_t)(frame->instruction - start) / CODE_UNIT;
    /* A frame that has not begun points just before its code. */
    return index == -1 ? 0 : (uint64_t)index < length ? index : -1;
}
