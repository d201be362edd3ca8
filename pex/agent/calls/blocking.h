/* The functions of the C library that may block. Each gets a marker: a detour that calls `gaps_note_blocking`, and then
 * runs the function as it was called. So a wait is timed even among gaps that are not. */
#pragma once

#include "agent/calls/thread.h"

struct blocking_function {
    char name[28];
    /* For a lock: the bits of its first word that are clear if it can be had at once. Such a call needs no note. */
    uint32_t busy_bits;
};

/* It ends with an empty name. */
SHARED const struct blocking_function BLOCKING_FUNCTIONS[];

/* The markers would add a fifth to the cost of a short native program. So that sets this, and gets them only when it is
 * about to leave a gap untimed. */
SHARED bool markers_are_due;
/* Puts them in, from a native hook. False if that has to wait. */
bool blocking_add_markers(struct thread *thread);
