/* Finding the jobs' new threads and children. */
#pragma once

#include "recorder/sampler/job.h"

void census_begin(struct census *census);

/* Takes a job that the runner has found, unless it is known, or the pid has passed to another process. */
void census_adopt(struct sampler *sampler, pid_t pid, uint64_t born, bool is_new);

/* Takes what has started since the last call, if it belongs to a job or is a child of one. */
void census_of_newcomers(struct sampler *sampler, bool is_collecting);

/* Lists the job's threads, in case one has been missed. */
void census_of_threads(struct job *job);
