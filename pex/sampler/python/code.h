/* What is known of a job's code objects. */
#pragma once

#include "python/interpreter.h"

enum { CODE_UNIT = 2, REFERENCE_TAGS = 3 };

enum code_role {
    ORDINARY_CODE,
    THREAD_START, /* Its first local is the threading.Thread. */
    SHIM_CODE,    /* The interpreter's own, which tracebacks leave out. */
};

struct code {
    uint64_t fingerprint; /* Tells it from a later one at the same address. */
    uint64_t reading;     /* The number of the last one that checked it. */
    uint32_t unit;
    enum code_role role;
    bool is_confirmed;   /* A frame's function has had it. Till then its module may be wrong. */
    uint64_t frame_size; /* In bytes. */
    uint64_t length;     /* In code units. */
    struct instruction {
        uint32_t line : 31, returns : 1;
    } instructions[];
};

/* The code object that the frame has, or NULL if there is none at the address. One that is known is checked again. */
struct code *code_at(struct python *python, uint32_t job, uint64_t address, uint64_t frame);
