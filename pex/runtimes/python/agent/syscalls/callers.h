/* The Python frames of the thread that is making a system call. */
#pragma once

#include <sys/types.h>

#include "agent/core/agent.h"
#include "runtimes/python/offsets.h"

struct own_python {
    int minor;
    bool is_free_threaded;
    struct python_layout at;
    uint64_t runtime, code_type, text_type;
};

/* An address in the code of the job's CPython, or 0 if it has none that can be read. */
uintptr_t python_callers_prepare(void);

/* Adds the frames of the thread that Python knows as `tid` to the call's. False if it has none. */
bool python_callers_add(pid_t tid, struct call_slot *call);

/* The slot that names a code object, or 0. */
uint32_t python_code_name(const struct own_python *python, uint64_t code, uint64_t globals);
