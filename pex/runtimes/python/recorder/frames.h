/* Reading single frames, and those that lie side by side in a thread's data stack. */
#pragma once

#include "recorder/core/tree.h"
#include "runtimes/python/recorder/code.h"

/* What a thread's frames are read with. */
struct reader {
    struct python *python;
    uint32_t job;
    uint64_t top;     /* The innermost frame's address. */
    uint64_t reading; /* Its number. */
};

enum frame_kind {
    CALL_FRAME,      /* In the data stack. */
    GENERATOR_FRAME, /* In a generator or a coroutine. */
    ENTRY_FRAME,     /* From 3.12 on: one with no code, on the C stack where the evaluator was entered. */
};

struct frame {
    uint64_t address, previous, instruction, size;
    enum frame_kind kind;
    enum code_role role;
    struct step step;
    bool has_returned;
    bool is_doubtful;     /* It may have ended, and other code have taken the address of its own. */
    bool is_unnamed;      /* Its code's names are not sure enough to count a sample for. */
    bool may_have_raised; /* Before 3.14, a frame that an exception has ended looks like one that is making a call. */
    bool is_entry;        /* In 3.11: C called it. */
    uint64_t first_local;
};

/* False if what is there does not hold together. */
bool frame_read(const struct reader *reader, uint64_t address, struct frame *frame);

/* The frames in the newest chunk of a thread state's data stack, outermost first, up to one that has returned.
 * Returns how many they are: 0 if they are more than `most`. */
size_t frames_in_chunk(const struct reader *reader, uint64_t state, struct frame *frames, size_t most);
