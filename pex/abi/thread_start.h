/* What a thread of pex's own starts from.
 *
 * Left to itself, glibc gives a new thread a stack of 8 MB and a malloc arena of 64 MB, and keeps both for good. So the
 * thread gets a small stack that can be unmapped, and shares the arena of the thread that starts it. One mapping holds
 * a guard page, the stack, the thread's static TLS and, in its last page, this record. */
#pragma once

#include <stdint.h>

enum { THREAD_STACK_SIZE = 524288 };

/* Offsets in glibc's `struct malloc_state`, since 2.27. Its last bin is never used, so it is an empty ring: two
 * pointers to the address 16 below it. An arena is known by that, and one laid out otherwise is not shared. */
enum { ARENA_LAST_BIN = 2128, ARENA_THREAD_COUNT = 2176 };

struct thread_start {
    uint64_t attributes[8]; /* A pthread_attr_t. */
    uint64_t mapping, mapping_size;
    uint64_t work, argument;
    uint64_t arena;     /* 0 if none is shared. */
    int64_t arena_slot; /* Of glibc's `thread_arena`, from the thread pointer. */
    uint64_t next;      /* In the agent's list. */
    int32_t tid;        /* 0 until the thread runs. */
    uint32_t was_single_threaded;
};
