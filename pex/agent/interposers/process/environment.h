/* The two variables that bring the agent into a new program: hidden from this one, and added again for the next. */
#pragma once

#include "abi/broker.h"
#include "agent/core/session.h"

/* Takes both variables out of the environment. Returns the session's site, or NULL if this program was not started in
 * one. */
const char *environment_hide(void);

/* A program's bad pointer has to reach the kernel, and come back as EFAULT. */
bool environment_can_be_read(char *const environment[]);
/* Whether a program started now with this environment should join our session. An environment that names a site already
 * comes from a pex that runs under this one, and is left to it. */
bool environment_is_free(char *const environment[]);
/* Whether the environment has the loader list a program's libraries, and not run it. */
bool environment_asks_for_listing(char *const environment[]);

/* How a new program will find the agent and the site, which after a change of user or of mounts are not ours. */
struct handover {
    struct broker_answer paths;
    long descriptor; /* Of the agent's library, if that has no path here. The new program's agent closes it. */
};

enum handover_needs {
    FOR_NEXT_PROGRAM,
    FOR_LATER_PROGRAM, /* Descriptors may be closed on the way. */
    FOR_ANY_USER, /* As FOR_LATER_PROGRAM, and a static program on the way may change user where no agent sees it. */
};

/* False if the new program could not load the agent. */
bool handover_open(struct handover *handover, enum handover_needs needs);
void handover_close(struct handover *handover);

/* How many pointers' worth of room `environment_extend` needs. */
size_t environment_room(char *const environment[]);

/* A copy with our variables, built in `room` because a vfork child must not allocate. */
char **environment_extend(char *const environment[], const struct handover *handover, char *room[]);
