/* Reading frames. One that has ended stays in memory as it was, until a later call takes its place. */
#include "runtimes/python/recorder/frames.h"

#include "recorder/core/memory.h"

enum { WORD = 8 };
enum owner { OWNED_BY_THREAD, OWNED_BY_GENERATOR, OWNED_BY_INTERPRETER = 3, LAST_OWNER = 4 };

static uint64_t bytecode_of(const struct python_layout *at, uint64_t frame, uint64_t code) {
    uint64_t copy = at->co_tlbc ? memory_number(frame + at->tlbc_index, 4) : 0;
    return copy ? memory_word(memory_word(code + at->co_tlbc) + (1 + copy) * WORD) : code + at->bytecode;
}

/* A code object is checked once in each reading: between two, another can take its address, its frame and its offset.
 */
static bool identify(const struct reader *reader, struct frame *frame) {
    const struct python_layout *at = &reader->python->at;
    uint64_t object = memory_word(frame->address + at->executable) & ~REFERENCE_TAGS;
    struct code *code = map_get(&reader->python->codes, object);
    if (!code || code->reading != reader->reading)
        code = code_at(reader->python, reader->job, object, frame->address);
    /* One that has not begun points just before its code. */
    int64_t unit = code ? (int64_t)(frame->instruction - bytecode_of(at, frame->address, object)) / CODE_UNIT : 0;
    if (!code || unit < -1 || unit >= (int64_t)code->length)
        return false;
    code->reading = reader->reading;
    struct instruction instruction = code->instructions[unit < 0 ? 0 : unit];
    frame->size = code->frame_size;
    frame->role = code->role;
    frame->step = (struct step){code->code_id, instruction.line};
    frame->has_returned = instruction.returns;
    frame->is_doubtful = code->trust != CONFIRMED_MODULE;
    frame->is_unnamed = code->trust == GUESSED_MODULE || (code->trust == REPEATED_MODULE && instruction.returns);
    return true;
}

bool frame_read(const struct reader *reader, uint64_t address, struct frame *frame) {
    enum { STACKTOP_AT = 64, FIRST_THAT_CLEARS_FRAMES = 14 };
    const struct python *python = reader->python;
    const struct python_layout *at = &python->at;
    uint8_t owner;
    if (address % WORD || !memory_read(address + at->owner, &owner, 1) || owner > LAST_OWNER)
        return false;
    *frame = (struct frame){
        .address = address,
        .previous = memory_word(address + at->previous),
        .instruction = memory_word(address + at->instr_ptr),
        .kind = owner >= OWNED_BY_INTERPRETER ? ENTRY_FRAME
                : owner == OWNED_BY_GENERATOR ? GENERATOR_FRAME
                                              : CALL_FRAME,
        .may_have_raised =
            python->minor < FIRST_THAT_CLEARS_FRAMES && (int32_t)memory_number(address + STACKTOP_AT, 4) >= 0,
        .is_entry = python->minor == 11 && memory_number(address + at->owner - 1, 1),
        .first_local = memory_word(address + at->localsplus) & ~REFERENCE_TAGS,
    };
    return frame->kind == ENTRY_FRAME ? python->minor > 11 : identify(reader, frame);
}

size_t frames_in_chunk(const struct reader *reader, uint64_t state, struct frame *frames, size_t most) {
    enum { SIZE_AT = 8, DATA_AT = 24 };
    uint64_t chunk = memory_word(state + reader->python->at.datastack_chunk), size = memory_word(chunk + SIZE_AT);
    /* The first word of a thread's first chunk is left free. */
    uint64_t address = chunk + DATA_AT + (memory_word(chunk) ? 0 : WORD);
    for (size_t count = 0; count < most; address += frames[count++].size) {
        struct frame *frame = &frames[count];
        if (address - chunk >= size || !frame_read(reader, address, frame) || frame->kind != CALL_FRAME ||
            frame->has_returned || (frame->is_doubtful && address > reader->top) ||
            (count && frame->previous - chunk < size && frame->previous != frame[-1].address))
            return count;
    }
    return 0;
}
