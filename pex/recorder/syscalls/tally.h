/* Counting system calls in the tree. */
#pragma once

#include "recorder/syscalls/tasks.h"

SHARED bool tally_is_on;

void tally_sample(const struct sample *sample, const struct stamp *stamp, int processor, bool is_long);
/* The events come on in the middle of the command's own exec. */
void tally_launch(const struct task *task);
