/* Naming frames. A frame that has ended stays in memory as it was, until a later call takes its place. */
#include "runtimes/python/recorder/frames.h"

#include "recorder/core/memory.h"

bool frame_read(struct interpreter *interpreter, uint64_t address, struct frame *frame) {
    *frame = (struct frame){.address = address};
    return python_read_frame(&interpreter->python, address, &frame->head) && frame_name(interpreter, frame);
}

/* A code object is checked once in each reading: between two, another can take its address, frame and offset. */
bool frame_name(struct interpreter *interpreter, struct frame *frame) {
    const struct python *python = &interpreter->python;
    if (frame->head.kind == ENTRY_FRAME)
        return true;
    struct code *code = map_get(&interpreter->codes, frame->head.code);
    if (!code || code->reading != interpreter->readings)
        code = code_at(interpreter, &frame->head);
    int64_t index = code ? python_instruction_index(python, &frame->head, code->length) : -1;
    if (index < 0)
        return false;
    code->reading = interpreter->readings;
    struct instruction instruction = code->instructions[index];
    frame->size = code->frame_size;
    frame->role = code->role;
    frame->argument = code->argument;
    frame->step = (struct step){code->code_id, {.position = instruction.line}};
    frame->has_returned = instruction.returns;
    frame->is_doubtful = code->trust != CONFIRMED_MODULE;
    frame->is_unnamed = code->trust == GUESSED_MODULE || (code->trust == REPEATED_MODULE && instruction.returns);
    if (code->role == THREAD_START)
        frame->thread_object = memory_word(frame->address + python->at.localsplus) & ~REFERENCE_TAGS;
    return true;
}

size_t frames_in_chunk(struct interpreter *interpreter, uint64_t state, uint64_t top, struct frame *frames,
                       size_t most) {
    enum { SIZE_AT = 8, DATA_AT = 24 };
    uint64_t chunk = memory_word(state + interpreter->python.at.datastack_chunk), size = memory_word(chunk + SIZE_AT);
    /* The first word of a thread's first chunk is left free. */
    uint64_t address = chunk + DATA_AT + (memory_word(chunk) ? 0 : WORD);
    for (size_t count = 0; count < most; address += frames[count++].size) {
        struct frame *frame = &frames[count];
        if (address - chunk >= size || !frame_read(interpreter, address, frame) || frame->head.kind != CALL_FRAME ||
            frame->has_returned || (frame->is_doubtful && address > top) ||
            (count && frame->head.previous - chunk < size && frame->head.previous != frame[-1].address))
            return count;
    }
    return 0;
}
