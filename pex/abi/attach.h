/* The attach request: a page in the job's own memory, through which the runner has the agent loaded. */
#pragma once

#include <stdint.h>

enum attach_outcome {
    ATTACH_WAITING = 0,
    ATTACH_DONE,
    ATTACH_BUSY,    /* The job is in another session. */
    ATTACH_NO_SITE, /* The job cannot open the site, or holds the agent of another release. */
    ATTACH_NO_THREAD,
    ATTACH_NOT_LOADED, /* `library` now holds the loader's message. */
};

struct attach_request {
    uint64_t errno_location, pthread_create, pthread_detach, dlopen, dlsym, dlerror; /* The job's own functions. */
    uint64_t thread;
    int32_t tid; /* Of the thread that loads. */
    uint32_t outcome;
    int64_t fork_delay; /* For how many more naps a fork waits for the agent to be loaded. */
    char entry[16];
    char library[1024];
    char site[512];
};
