/* A thinner layer for sampling, which serves where the allocator is plain pymalloc. It needs the GIL. */
#pragma once

#include <stdbool.h>

/* Puts the layer in or takes it out. True if it is wanted and can do the job. */
bool pymalloc_sample(bool is_wanted);
