/* The two variables that bring the agent into a new program: hidden from this one, and added again for the next. */
#pragma once

#include "core/agent.h"

/* Takes both out of the environment. Returns the session's site, or NULL if this program was not started in one. */
const char *environment_hide(void);

/* Whether a program started now with this environment can, and should, join our session. */
bool environment_can_pass_on(char *const environment[]);
/* How many pointers' worth of room `environment_extend` needs. */
size_t environment_room(char *const environment[]);
/* A copy with our variables, built in `room` because a vfork child must not allocate. */
char **environment_extend(char *const environment[], char *room[]);
