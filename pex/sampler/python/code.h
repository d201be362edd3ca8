/* What is known of a job's code objects. */
#pragma once

#include "python/interpreter.h"

enum code_role {
    ORDINARY_CODE,
    THREAD_START, /* Its first local is the threading.Thread. */
    SHIM_CODE,    /* The interpreter's own, which tracebacks leave out. */
};

struct code {
    uint64_t fingerprint; /* Tells it from a later one at the same address. */
    uint32_t unit;
    enum code_role role;
    uint64_t length;  /* In code units of two bytes. */
    uint32_t lines[]; /* For each. */
};

/* NULL if there is no code object at the address. One that is known is checked only if `is_in_doubt`. */
const struct code *code_at(struct python *python, uint32_t job, uint64_t address, uint64_t globals, bool is_in_doubt);
