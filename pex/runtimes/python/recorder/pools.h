/* Finding the task for which a pool's thread is working. */
#pragma once

#include "runtimes/python/recorder/stack.h"

/* If the code runs a pool's jobs, its role, and the index of the local variable that leads to the job's future. Else
 * ORDINARY_CODE. */
enum code_role pool_role(struct interpreter *interpreter, uint64_t code, const char *name, uint8_t *local);

/* The task that awaits the job of a step with such a role, or 0. */
uint64_t pool_awaiter(struct interpreter *interpreter, const struct python_step *step);
