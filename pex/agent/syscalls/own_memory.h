/* Reading the job's own memory at addresses that may be wrong. It fails where a load would crash. */
#pragma once

#include <sys/types.h>

#include "agent/core/per_thread.h"

/* The calling thread's id, which has to be set before any read. */
SHARED PER_THREAD pid_t own_memory_reader;

bool own_memory_read(uint64_t address, void *to, size_t size);
