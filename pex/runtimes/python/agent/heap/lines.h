/* From a frame's instruction to its procedure and line. No function of Python's is called, so it needs no GIL. */
#pragma once

#include "agent/calls/procedure.h"
#include "runtimes/python/agent/heap/sites.h"

enum { LINE_BITS = 19, PROCEDURE_ALIGNMENT = 8, CACHED_INSTRUCTIONS = 1 << 14 };

struct python_line {
    struct procedure *procedure; /* NULL for a frame that tracebacks leave out, such as one that has not begun. */
    uint32_t line;
};

/* All threads share this cache with no lock. An entry that two have torn fails its check. */
SHARED volatile struct cached_line {
    uint64_t check;  /* The instruction's address, mixed with the next field. */
    uint64_t packed; /* The procedure, and below it the line. */
} * cached_lines;

/* Changes whenever an instruction's address may come to mean another. */
SHARED uint64_t lines_salt;

/* These two need the GIL. The first is false if there is no memory. */
bool lines_start(void);
void lines_stop(void);
/* No other thread may be inside the agent. */
void lines_unmap(void);

struct python_line lines_look_up(uintptr_t frame);

HOT volatile struct cached_line *lines_entry(uintptr_t instruction) {
    return &cached_lines[instruction / CODE_UNIT % CACHED_INSTRUCTIONS];
}

/* In a free-threaded build a thread may run a copy of the bytecode. This is the instruction in the original. */
uintptr_t lines_original_instruction(uintptr_t frame);

HOT struct python_line line_of_frame(uintptr_t frame) {
    uintptr_t instruction = unlikely(python_layout.at.co_tlbc) ? lines_original_instruction(frame)
                                                               : frame_word(frame, python_layout.at.instr_ptr);
    volatile struct cached_line *entry = lines_entry(instruction);
    uint64_t packed = entry->packed;
    if (unlikely(entry->check != (instruction ^ packed * HASH_FACTOR)))
        return lines_look_up(frame);
    return (struct python_line){(struct procedure *)((packed >> LINE_BITS) * PROCEDURE_ALIGNMENT),
                                packed % BIT(LINE_BITS)};
}
