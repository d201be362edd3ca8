/* A signal stack of the agent's for each thread that has none, so that a stack overflow is seen like any other crash.
 */
#pragma once

#include "arch/signals.h"

/* As a tracer's kinds: the signal that kills a job is in every trace. */
#define EVERY_TRACE UINT64_MAX

/* Gives the calling thread one, unless it has a signal stack already. */
void crash_stack_provide(void);
/* Whether the kernel has just moved to ours to deliver the signal of this context. */
bool crash_stack_was_entered(const ucontext_t *context);
