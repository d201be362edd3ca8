/* The gaps that are timed as samples of those that are not. */
#pragma once

#include "agent/calls/thread.h"

/* Draws the number of gaps until the next sample. */
uint64_t gap_samples_draw(struct gaps *gaps);
/* The length of the sample that the latest reading of the clock has ended, without the hooks' part. */
int64_t gap_sample_length(struct thread *thread);
/* Corrects what the path on top was charged for all the gaps that the sample stands for. */
void gap_sample_take(struct thread *thread, int64_t gap);
