/* What is known of a job's code objects. */
#pragma once

#include "runtimes/python/recorder/interpreter.h"

enum code_role {
    ORDINARY_CODE,
    THREAD_START, /* The frame's first local is the threading.Thread. */
    SHIM_CODE,    /* The interpreter's own, which tracebacks leave out. */
    WORK_ITEM,    /* It runs a pool's job, and its first local has the job's future. */
    WORKER_CALL,  /* It runs a pool's job, and has the future in a local. */
    WSGI_CALL,    /* These two are told only while requests are named. */
    ASGI_CALL,
};

/* How sure the name of a code object's module is. */
enum code_trust {
    GUESSED_MODULE,   /* The name is from the globals of a frame that may have ended. The code has no id yet. */
    REPEATED_MODULE,  /* A second reading has made the same guess. */
    CONFIRMED_MODULE, /* The name is from a live function that had the code. */
};

struct code {
    uint64_t fingerprint; /* Tells it from a later code object at the same address. */
    uint64_t reading;     /* The number of the last reading that checked it. */
    uint64_t names_digest, lines_digest, frame_globals;
    uint32_t code_id;
    enum code_role role;
    enum code_trust trust;
    uint8_t argument;    /* The index of a WSGI_CALL's environ, an ASGI_CALL's scope or a WORKER_CALL's future. */
    uint64_t frame_size; /* In bytes. */
    uint64_t length;     /* In code units. */
    struct instruction {
        uint32_t line : 31, returns : 1;
    } instructions[];
};

/* Tells a code object from a later one at its address, though in 3.11 not always. 0 if there is none there. */
uint64_t code_fingerprint(const struct python *python, uint64_t address, struct python_code *header);

/* The code object that the frame has, or NULL if there is none at its address. Known code is checked again. */
struct code *code_at(struct interpreter *interpreter, const struct python_frame *frame);

/* The name of a parameter or a local variable, or 0 if the code has too few. */
uint64_t code_local_name(struct interpreter *interpreter, uint64_t address, size_t index);
