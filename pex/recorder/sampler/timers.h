/* Where perf events are forbidden: the snapshots that a launched job's agent takes of itself. See agent/timer. */
#pragma once

#include "recorder/sampler/job.h"

/* Opens and locks the directory of the rings. Returns its descriptor, or -1 if `site` is empty. */
int timers_open(const char *site);

/* Counts the job's new snapshots. */
void timers_drain(struct job *job);
