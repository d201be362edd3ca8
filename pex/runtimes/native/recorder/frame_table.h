/* An image's unwinding rules, worked out once for each address. */
#pragma once

#include "runtimes/native/common/cfi.h"
#include "runtimes/native/recorder/image.h"

/* NULL if the image has none for the address. */
const struct rules *rules_at(struct image *image, uint64_t address);
void rules_forget(struct frame_table *table);
