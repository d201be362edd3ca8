/* Reading a CPython's threads, frames and code from its memory. The recorder does so from outside the job and the agent
 * from inside, each with its own function to read memory.
 *
 * The job runs on meanwhile, so no pointer is trusted. Nothing here calls the C library, allocates or keeps state: in
 * the agent it runs inside signal handlers and malloc, and must leave the vector registers alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/session.h"
#include "abi/syscall_slots.h"
#include "runtimes/python/offsets.h"

enum { WORD = 8, CODE_UNIT = 2, REFERENCE_TAGS = 3, NAME_SIZE = 1024 };

struct python {
    bool (*read)(uint64_t address, void *buffer, size_t size); /* False unless all of it could be read. */
    int minor;
    uint64_t runtime, code_type, text_type; /* The addresses of _PyRuntime, PyCode_Type and PyUnicode_Type. */
    /* `python_find_offsets` fills in the rest. */
    bool is_free_threaded;
    struct python_offsets at;
};

/* The `read` for the caller's own memory, where it is known to stay. */
static inline bool python_read_directly(uint64_t address, void *buffer, size_t size) {
    return __builtin_memcpy(buffer, (const void *)address, size);
}

/* 0 if it cannot be read. */
static inline uint64_t python_word(const struct python *python, uint64_t address) {
    uint64_t word;
    return python->read(address, &word, sizeof word) ? word : 0;
}

/* The start of a structure, copied with one read. */
struct structure {
    size_t size;
    uint8_t bytes[256];
};

static inline bool structure_read(const struct python *python, uint64_t address, size_t size, struct structure *copy) {
    copy->size = size;
    return address && !(address % WORD) && size <= sizeof copy->bytes && python->read(address, copy->bytes, size);
}

/* 0 for a field beyond the copy, as offsets come from the job too. */
#define FIELD(copy, offset, type)                                                                                      \
    ({                                                                                                                 \
        type field = 0;                                                                                                \
        if ((offset) < (copy).size && sizeof field <= (copy).size - (offset))                                          \
            __builtin_memcpy(&field, (copy).bytes + (offset), sizeof field);                                           \
        field;                                                                                                         \
    })

/* ---- frames.c ---- */

void python_find_offsets(struct python *python);

/* A walk over the thread states of all interpreters, newest first. It begins with `steps_left` set. */
struct state_walk {
    size_t steps_left;
    uint64_t only_interpreter; /* If this is set too, the walk keeps to that interpreter. */
    uint64_t interpreter, state;
};

/* False at the end. */
bool python_next_state(const struct python *python, struct state_walk *walk);
/* The `pthread_t` of a state's thread. */
uint64_t python_thread_ident(const struct python *python, uint64_t state);

enum { ANY_THREAD = INT32_MAX }; /* A `tid` that fits every state. After a fork a state may have its parent's. */
/* The address of the innermost frame. 0 if there is none, or if the state is not, or no longer, this thread's. */
uint64_t python_top_frame(const struct python *python, uint64_t state, uint32_t tid);

enum frame_kind {
    CALL_FRAME,      /* In the data stack. */
    GENERATOR_FRAME, /* In a generator or a coroutine. */
    ENTRY_FRAME,     /* From 3.12 on: a frame with no code, on the C stack where the evaluator was entered. */
};

struct python_frame {
    enum frame_kind kind;
    uint32_t bytecode_copy; /* Which thread's copy it runs, in a free-threaded build. */
    uint64_t previous, code, instruction, function, globals;
    bool may_have_raised; /* Before 3.14, a frame that an exception has ended looks like one that is making a call. */
    bool is_entry;        /* In 3.11: C called it. */
};

struct python_code {
    uint64_t length;     /* In code units. */
    uint64_t frame_size; /* In bytes. */
    uint64_t filename, qualname, linetable;
    uint64_t fingerprint; /* Tells it from most later code objects at its address. Never 0. */
    uint32_t version;     /* From 3.12 on, a serial number. */
    int32_t first_line;
};

/* The next two functions are false if what lies at the address does not hold together. */
bool python_read_frame(const struct python *python, uint64_t address, struct python_frame *frame);
bool python_read_code(const struct python *python, uint64_t address, struct python_code *code);
/* The index of the frame's instruction in its code, which has so many units. -1 if it points elsewhere. */
int64_t python_instruction_index(const struct python *python, const struct python_frame *frame, uint64_t length);

/* ---- objects.c ---- */

/* Copies a str as UTF-8, with its escaped bytes as they were, and a NUL. It stops within 4 bytes of `size`, and only
 * measures if `text` is NULL. Returns the size with the NUL, or 0 with no text if the object is no str. */
size_t python_text(const struct python *python, uint64_t object, char *text, size_t size);
/* For a name of up to 40 bytes. */
bool python_text_is(const struct python *python, uint64_t object, const char *name);
/* The next two functions look only among the first few entries, and give 0 if the name is not there. */
uint64_t python_dict_item(const struct python *python, uint64_t dict, const char *name);
uint64_t python_instance_attribute(const struct python *python, uint64_t instance, const char *name);
/* Looks among all entries from `*next` on. It leaves `*next` at the one that has the name, or at the end. */
uint64_t python_dict_search(const struct python *python, uint64_t dict, const char *name, uint64_t *next);
/* Whether the code is what the interpreter puts below a call of a class's __init__. Tracebacks leave that out. */
bool python_is_shim(const struct python *python, const struct python_code *code);

struct span {
    uint64_t address, size;
};

struct span python_line_table(const struct python *python, const struct python_code *code);
/* Decodes the line table into at most so many runs. Returns how many it has in all. */
size_t python_lines(const struct python *python, const struct python_code *code, struct line_run *runs, size_t most);
