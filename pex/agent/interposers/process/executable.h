/* Whether the agent can be preloaded into a program. Safe in a vfork child. */
#pragma once

#include <limits.h>

#include "agent/core/agent.h"

enum welcome {
    NOT_RUNNABLE,     /* The exec is going to fail. */
    TAKES_AGENT,      /* Linked dynamically, with our own loader. */
    PASSES_IT_ON,     /* Static: it ignores LD_PRELOAD, and its children may inherit it. */
    REFUSES_AGENT,    /* Its loader would complain or give up: it is for another architecture or C library. */
    CHANGES_IDENTITY, /* Setuid or the like, so its loader ignores the agent. */
    OUT_OF_REACH,     /* It would take the agent, but cannot get at the library from where it starts. */
    SHARES_AGENT,     /* No new program, but a child in our memory, which counts in our data area. */
    RUNS_NOTHING,     /* The loader will only describe it, as for ldd, and would list the agent among its libraries. */
};

/* Learns which loader is ours. */
void executable_prepare(void);
enum welcome executable_welcome(const char *path, char *const arguments[]);
/* The file that execvp would run, or `name` itself. */
const char *executable_search(const char *name, char found[static PATH_MAX]);
