/* Telling from a call's arguments what it would wait for. */
#pragma once

#include "abi/causes.h"
#include "agent/core/agent.h"

/* How a call's cause is found. A rule below CAUSES is the cause itself. */
enum wait_rule {
    BY_DESCRIPTOR = CAUSES, /* The first argument, like the next two. */
    BY_LOCK,
    BY_CLOSE,
    BY_FUTEX,
    BY_POLL,
    BY_PPOLL,
    BY_SELECT,
    BY_PSELECT,
    BY_EPOLL,
    BY_EPOLL2,
    BY_SYSTEM_CALL, /* The number, and then its arguments. */
    BY_RESTART,
    /* These only change the descriptors. */
    BY_CLOSE_RANGE,
    BY_DUP,
    BY_EPOLL_CTL,
    NEVER_WAITS,
};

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
