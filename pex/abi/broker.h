/* The broker: the runner's socket, for a job that has changed its user, its root directory or its namespaces. */
#pragma once

#include <stdint.h>

/* How the name of a copy of the agent under a job's root directory begins. */
#define AGENT_COPY_PREFIX ".pex-agent-"

enum broker_request_kind {
    BROKER_FILE,   /* The named file, if any. */
    BROKER_COPY,   /* A copy of the agent under the asker's own root directory. */
    BROKER_ESCORT, /* The name is a thread's id and a descriptor. See process/attach/escort.py. */
    BROKER_LISTEN, /* The runner is to listen at the socket that comes with the request. */
};

struct broker_request {
    uint32_t kind;
    char name[64]; /* A file in the asker's site, "agent" for the agent's library, or nothing. */
};

/* The file comes with the answer, as a descriptor. */
struct broker_answer {
    int32_t pid;            /* The asker's, in the runner's PID namespace. */
    uint32_t pid_namespace; /* As in a journal entry. */
    uint64_t born;
    uint64_t owns_site; /* The files that the asker creates belong to the site's user. */
    char site[512];
    char agent_path[1024]; /* A path of the agent's library that the site's user can read. */
};
