/* Where each CPython keeps its threads, frames and code. */
#pragma once

#include <stdint.h>

enum { OLDEST_MINOR = 11, NEWEST_MINOR = 15, FIRST_WITH_DEBUG_OFFSETS = 13 };

/* Offsets of fields, named as CPython names them. */
struct python_offsets {
    uint64_t finalizing, interpreters_head, interpreter_next, threads_head;
    uint64_t thread_next, current_frame, native_thread_id, datastack_chunk;
    uint64_t previous, executable, instr_ptr, owner, funcobj, globals, localsplus;
    uint64_t filename, qualname, linetable, firstlineno, bytecode;
    uint64_t tlbc_index, co_tlbc; /* Of a thread's own copy of the bytecode. 0 where there are no copies. */
    uint64_t head;                /* The size of a PyObject. Its last word is the type, and a length follows it. */
    uint64_t ascii_size, cached_keys;
    uint64_t modules, generator_frame;
    uint64_t running_loop; /* In a thread state: before 3.13 its dict. From 3.14 asyncio tells the offset itself. */
};

/* From 3.13 on, _PyRuntime begins with a table of offsets for debuggers. This stands for the entry at a position. */
#define DEBUG(position) (1ull << 32 | (position))

/* clang-format off */
static const struct python_offsets PYTHON_OFFSETS[NEWEST_MINOR - OLDEST_MINOR + 1] = {
    [11 - OLDEST_MINOR] = {
        .finalizing = 24, .interpreters_head = 40, .interpreter_next = 0, .threads_head = 16,
        .thread_next = 8, .current_frame = 56, .native_thread_id = 160, .datastack_chunk = 296,
        .previous = 48, .executable = 32, .instr_ptr = 56, .owner = 69, .funcobj = 0, .globals = 8, .localsplus = 72,
        .filename = 112, .qualname = 128, .linetable = 136, .firstlineno = 72, .bytecode = 184,
        .head = 16, .ascii_size = 48, .cached_keys = 872,
        .modules = 888, .generator_frame = 80, .running_loop = 128,
    },
    [12 - OLDEST_MINOR] = {
        .finalizing = 24, .interpreters_head = 40, .interpreter_next = 0, .threads_head = 72,
        .thread_next = 8, .current_frame = 56, .native_thread_id = 144, .datastack_chunk = 232,
        .previous = 8, .executable = 0, .instr_ptr = 56, .owner = 70, .funcobj = 16, .globals = 24, .localsplus = 72,
        .filename = 112, .qualname = 128, .linetable = 136, .firstlineno = 68, .bytecode = 192,
        .head = 16, .ascii_size = 40, .cached_keys = 880,
        .modules = 944, .generator_frame = 72, .running_loop = 112,
    },
    [13 - OLDEST_MINOR] = {
        .finalizing = DEBUG(32), .interpreters_head = DEBUG(40), .interpreter_next = DEBUG(64), .threads_head = DEBUG(72),
        .thread_next = DEBUG(168), .current_frame = DEBUG(184), .native_thread_id = DEBUG(200),
        .datastack_chunk = DEBUG(208),
        .previous = DEBUG(232), .executable = DEBUG(240), .instr_ptr = DEBUG(248), .owner = DEBUG(264),
        .funcobj = 16, .globals = 24, .localsplus = 72,
        .filename = DEBUG(280), .qualname = DEBUG(296), .linetable = DEBUG(304), .firstlineno = DEBUG(312),
        .bytecode = DEBUG(344),
        .head = 16, .ascii_size = DEBUG(560), .cached_keys = 880,
        .modules = DEBUG(88), .generator_frame = 72, .running_loop = DEBUG(152),
    },
    [14 - OLDEST_MINOR] = {
        .finalizing = DEBUG(32), .interpreters_head = DEBUG(40), .interpreter_next = DEBUG(64), .threads_head = DEBUG(72),
        .thread_next = DEBUG(192), .current_frame = DEBUG(208), .native_thread_id = DEBUG(224),
        .datastack_chunk = DEBUG(232),
        .previous = DEBUG(256), .executable = DEBUG(264), .instr_ptr = DEBUG(272), .owner = DEBUG(288),
        .funcobj = 16, .globals = 24, .localsplus = 80,
        .filename = DEBUG(320), .qualname = DEBUG(336), .linetable = DEBUG(344), .firstlineno = DEBUG(352),
        .bytecode = DEBUG(384),
        .tlbc_index = DEBUG(304), .co_tlbc = DEBUG(392), .head = 16, .ascii_size = DEBUG(640), .cached_keys = 880,
        .modules = DEBUG(96), .generator_frame = 72,
    },
    [15 - OLDEST_MINOR] = {
        .finalizing = DEBUG(32), .interpreters_head = DEBUG(40), .interpreter_next = DEBUG(64), .threads_head = DEBUG(72),
        .thread_next = DEBUG(192), .current_frame = DEBUG(208), .native_thread_id = DEBUG(248),
        .datastack_chunk = DEBUG(256),
        .previous = DEBUG(320), .executable = DEBUG(328), .instr_ptr = DEBUG(336), .owner = DEBUG(352),
        .funcobj = 16, .globals = 24, .localsplus = 80,
        .filename = DEBUG(384), .qualname = DEBUG(400), .linetable = DEBUG(408), .firstlineno = DEBUG(416),
        .bytecode = DEBUG(448),
        .tlbc_index = DEBUG(368), .co_tlbc = DEBUG(456), .head = 16, .ascii_size = DEBUG(736), .cached_keys = 888,
        .modules = DEBUG(96), .generator_frame = 72,
    },
};
/* clang-format on */
