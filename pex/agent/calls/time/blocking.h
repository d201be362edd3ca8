/* The functions of the C library that may block. Each gets a marker: a detour that calls `waits_note_call`, and then
 * runs the function as it was called. So a wait has its cause, and is timed even among gaps that are not. */
#pragma once

#include "agent/calls/thread.h"

struct blocking_function {
    char name[27];
    uint8_t rule; /* An `enum wait_rule`. */
    /* For a lock: the bits of its first word that are clear if it can be had at once. Such a call needs no note. */
    uint32_t busy_bits;
};

/* It ends with an empty name. */
SHARED const struct blocking_function BLOCKING_FUNCTIONS[];

/* The markers would add a fifth to the cost of a short native program. So one that imports no function to
 * wait with sets this. It gets them when it is about to leave a gap untimed, or has waited after all. */
SHARED bool markers_are_due;
/* Whether the program or one of its libraries imports a function that is mostly called to wait. */
bool blocking_is_expected(void);
/* Puts them in, from a native hook. False if that has to wait. */
bool blocking_add_markers(struct thread *thread);
