/* What the sampler does once in each interval. */
#pragma once

#include "recorder/sampler/sampler.h"

/* Looks at every job. `ticks` is 1 unless the sampler is late. */
void tick(struct sampler *sampler, uint32_t ticks);

/* At a suspension: takes the last snapshots, and leaves the jobs alone until the next tick. */
void tick_pause(struct sampler *sampler);
