/* A site's file `requests`: a named pipe, through which a job with native code asks the runner for help. */
#pragma once

#include <stdint.h>

enum request_kind {
    WANT_PLAN = 1,       /* For the object at `address`, in the site's file plans/NUMBER. */
    WANT_PATCHES,        /* The `number` patches at `address` written, and then the word at `answer`, or else the file
                            plans/`name`. */
    WANT_VISITS,         /* The function at `address` called by each thread that is asleep. */
    WANT_SYSCALL_POINTS, /* As WANT_PLAN, for counting the object's system calls. */
    WANT_PLAN_WITHOUT_STUBS, /* As WANT_PLAN, for a job that reads its own stack. */
};

enum patch_answer { PATCHES_WRITTEN = 1, PATCHES_REFUSED = 2 };

struct runner_request {
    uint32_t kind;
    int32_t pid;
    uint64_t address, number, answer;
    char name[224];
};

struct patch {
    uint64_t address;
    uint8_t size;
    uint8_t bytes[7];
};
