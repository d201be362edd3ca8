/* Telling a tracer that its caller is CPython itself. */
#pragma once

#include "agent/core/agent.h"

SHARED struct interpreter_code {
    uintptr_t start, size;
    bool parks; /* A thread may wait for a lock on a semaphore of its own, as it does from 3.13. */
} interpreter_code;

void interpreter_find(void);

HOT bool interpreter_holds(const void *address) {
    return (uintptr_t)address - interpreter_code.start < interpreter_code.size;
}
