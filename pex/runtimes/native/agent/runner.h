/* What a job asks of the runner. Each waits for the answer, but only for as long as the runner lives. */
#pragma once

#include "runtimes/native/agent/module.h"

/* Maps the module's plan. False if none is to be had. */
bool runner_plan(struct module *module, enum request_kind kind);
/* Has the patches written while all other threads are stopped. */
bool runner_patch(const struct patch *patches, size_t count);
/* Has each sleeping thread call this function. Nobody waits for that. */
void runner_visit_sleepers(void (*function)(long number, long a, long b, long c, long d, long e));
