/* Giving stacks to the faults and switches that the runner hears of from the kernel. */
#pragma once

#include "agent/calls/thread.h"
#include "agent/events/trace.h"

/* The calling thread has had faults or switches since then, under its present stack. */
void trace_mark(struct thread *thread, uint64_t since);
