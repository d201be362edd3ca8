/* Tracing Python's allocator and its garbage collections. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

/* Each puts its hook in, or takes it out. The first does so only if the trace wants its events. */
void python_allocator_trace(bool is_on);
void python_collections_watch(bool is_wanted);

/* Takes back the thread's last event if it is this block's allocation, which the interpreter made only for a hook of
 * the agent's. Its free is then left out too. */
bool python_allocator_disown(const void *block);
/* The same for what sys.monitoring makes for a callback: the offset, and its record of code that has not run before. */
void python_allocator_disown_monitoring(const PyObject *code, const PyObject *offset);
