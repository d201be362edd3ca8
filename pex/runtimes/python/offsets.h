/* Where each CPython keeps its threads, frames and code. The sampler and the agent both read them by these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OLDEST = 11, NEWEST = 15, FIRST_THAT_TELLS = 13 };

/* Offsets of fields, named as CPython names them. */
struct python_layout {
    uint64_t interpreters_head, interpreter_next, threads_head;
    uint64_t thread_next, current_frame, native_thread_id, datastack_chunk;
    uint64_t previous, executable, instr_ptr, owner, funcobj, globals, localsplus;
    uint64_t filename, qualname, linetable, firstlineno, bytecode;
    uint64_t tlbc_index, co_tlbc; /* Of a thread's own copy of the bytecode. 0 where there are no copies. */
    uint64_t head;                /* The size of a PyObject. Its last word is the type, and a length follows it. */
    uint64_t ascii_size, cached_keys;
};

/* From 3.13 on, a value of TOLD is where the runtime's own table for debuggers has the offset. */
#define TOLD(position) (1ull << 32 | (position))

/* clang-format off */
static const struct python_layout LAYOUTS[NEWEST - OLDEST + 1] = {
    {40, 0, 16,  8, 56, 160, 296,  48, 32, 56, 69, 0, 8, 72,  112, 128, 136, 72, 184,  0, 0,  16, 48, 872},
    {40, 0, 72,  8, 56, 144, 232,  8, 0, 56, 70, 16, 24, 72,  112, 128, 136, 68, 192,  0, 0,  16, 40, 880},
    {TOLD(40), TOLD(64), TOLD(72),  TOLD(168), TOLD(184), TOLD(200), TOLD(208),
     TOLD(232), TOLD(240), TOLD(248), TOLD(264), 16, 24, 72,
     TOLD(280), TOLD(296), TOLD(304), TOLD(312), TOLD(344),  0, 0,  16, TOLD(560), 880},
    {TOLD(40), TOLD(64), TOLD(72),  TOLD(192), TOLD(208), TOLD(224), TOLD(232),
     TOLD(256), TOLD(264), TOLD(272), TOLD(288), 16, 24, 80,
     TOLD(320), TOLD(336), TOLD(344), TOLD(352), TOLD(384),  TOLD(304), TOLD(392),  16, TOLD(640), 880},
    {TOLD(40), TOLD(64), TOLD(72),  TOLD(192), TOLD(208), TOLD(248), TOLD(256),
     TOLD(320), TOLD(328), TOLD(336), TOLD(352), 16, 24, 80,
     TOLD(384), TOLD(400), TOLD(408), TOLD(416), TOLD(448),  TOLD(368), TOLD(456),  16, TOLD(736), 888},
};
/* clang-format on */

/* `runtime` is the address of _PyRuntime. Returns whether the build is free-threaded. */
static inline bool python_lay_out(int minor, uint64_t runtime, uint64_t (*word_at)(uint64_t),
                                  struct python_layout *at) {
    enum { FREE_THREADED_AT = 16, MORE_HEAD = 16 };
    const uint64_t *given = (const uint64_t *)&LAYOUTS[minor - OLDEST];
    for (uint64_t *offset = (uint64_t *)at; offset < (uint64_t *)(at + 1); offset++, given++)
        *offset = *given & TOLD(0) ? (uint16_t)word_at(runtime + (uint32_t)*given) : *given;
    bool is_free_threaded = minor >= FIRST_THAT_TELLS && word_at(runtime + FREE_THREADED_AT);
    at->head += is_free_threaded * MORE_HEAD;
    at->cached_keys += is_free_threaded * MORE_HEAD;
    return is_free_threaded;
}
