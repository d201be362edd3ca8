/* Telling from a call's arguments what it would wait for. */
#pragma once

#include "agent/waits/rules.h"

enum { NO_DESCRIPTOR = -1 };

struct blocking_call {
    enum cause cause;
    int descriptor;     /* The one that gave the cause, if there is only one. */
    int64_t timeout_ns; /* If it is not 0, a wait that lasts so long was a sleep. */
};

/* Replaces BY_SYSTEM_CALL with the system call's own rule, and moves on to its arguments. */
enum wait_rule wait_rule_of(enum wait_rule rule, const long **arguments);
/* Keeps up with the calls that close descriptors or have them watched. */
void arguments_note_changes(enum wait_rule rule, const long *arguments);
/* False if the call will not wait. */
bool arguments_examine(enum wait_rule rule, const long *arguments, struct blocking_call *call);
