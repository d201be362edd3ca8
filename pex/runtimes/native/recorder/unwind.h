/* Walking a native stack from a snapshot. */
#pragma once

#include "recorder/core/tree.h"
#include "runtimes/native/recorder/address_space.h"
#include "runtimes/native/recorder/snapshot.h"

struct native_frame {
    struct image *image; /* NULL for code that belongs to no file. */
    uint64_t address;    /* In the image. In a caller it is a byte of the call. */
    struct registers registers;
};

struct native_stack {
    size_t depth;
    bool is_whole;                           /* The stack reaches the thread's first frame, or the given range. */
    struct native_frame frames[MOST_FRAMES]; /* Innermost first. */
};

/* One recorder's context for unwinding. The address spaces of its jobs point to it. */
struct unwinder {
    struct image_cache cache;
    struct native_stack stack;
};

/* The walk ends with the first frame whose address in the job is in [stop_from, stop_to). Memory that the snapshot
 * lacks is read through memory.h. The result is good until the next call. */
const struct native_stack *unwind(struct space *space, struct snapshot *snapshot, uint64_t stop_from, uint64_t stop_to);

void unwind_to_path(const struct native_frame *frames, size_t count, struct path *path);
