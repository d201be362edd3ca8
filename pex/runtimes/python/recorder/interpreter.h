/* A CPython in a job, as seen from outside: where it is, and how its structures are laid out. */
#pragma once

#include "runtimes/native/recorder/address_space.h"
#include "runtimes/python/offsets.h"

struct python {
    struct store *store; /* Where its functions are recorded. */
    int minor;
    bool is_free_threaded;
    struct python_layout at;
    const struct image *image;
    uint64_t runtime, code_type, text_type;
    uint64_t evaluator_from, evaluator_to; /* The C function that runs bytecode. */
    struct map codes;                      /* By address. See code.c. */
    struct map states;                     /* Thread states, by the thread's own id. */
};

enum python_search { NO_PYTHON, UNSUPPORTED_PYTHON, FOUND_PYTHON };

/* Reads the job through memory.h. */
enum python_search python_find(struct space *space, struct python *python);
void python_forget(struct python *python);

/* The address of the thread's innermost frame, or 0 if it runs no Python. `state` remembers its thread state, and is
 * looked for only if `may_search`. */
uint64_t python_top_frame(struct python *python, pid_t own_tid, uint64_t *state, bool may_search);
