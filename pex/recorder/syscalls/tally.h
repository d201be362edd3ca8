/* Counting system calls in the tree. */
#pragma once

#include "recorder/syscalls/counter.h"

void tally_sample(struct counter *counter, const struct sample *sample, const struct stamp *stamp, int processor,
                  bool is_long);
/* The events come on in the middle of the command's own exec. */
void tally_launch(struct counter *counter, const struct counted_task *task);
