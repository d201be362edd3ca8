/* Where perf events are forbidden: the snapshots that a launched job's agent takes of itself. See agent/timer. */
#pragma once

#include "recorder/sampler/job.h"

/* The rings are files in this directory. */
void timers_expect_in(const char *site);

/* Counts the job's new snapshots. */
void timers_drain(struct job *job);
