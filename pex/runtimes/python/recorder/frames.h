/* Reading single frames, and those that lie side by side in a thread's data stack. */
#pragma once

#include "recorder/core/tree.h"
#include "runtimes/python/recorder/code.h"

struct frame {
    struct python_frame head;
    uint64_t address, size;
    enum code_role role;
    struct step step;
    bool has_returned;
    bool is_doubtful;       /* The frame may have ended, and other code have taken the address of its own. */
    bool is_unnamed;        /* The code's names are not sure enough to count a sample for. */
    uint64_t thread_object; /* In a frame of THREAD_START. */
    uint8_t argument;       /* As in `struct code`. */
};

/* False if what is there does not hold together. */
bool frame_read(struct interpreter *interpreter, uint64_t address, struct frame *frame);

/* Does as `frame_read` does, for a frame that has only its `head` and `address`. */
bool frame_name(struct interpreter *interpreter, struct frame *frame);

/* The frames in the newest chunk of a thread state's data stack, outermost first, up to one that has returned.
 * `top` is the innermost frame's address. Returns how many they are: 0 if they are more than `most`. */
size_t frames_in_chunk(struct interpreter *interpreter, uint64_t state, uint64_t top, struct frame *frames,
                       size_t most);
