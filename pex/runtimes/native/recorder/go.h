/* Go has no `.eh_frame`. Its own table gives the size of the frame at each instruction. */
#pragma once

#include "runtimes/native/recorder/frame_table.h"

struct go_table {
    struct section section;
    uint64_t count, code, values, functions; /* `code` is an address, and the last two are offsets in the section. */
    uint64_t flags_at;
};

/* Empty unless the image has the table of Go 1.18 or later. */
struct go_table go_read(const struct image *image);
bool go_rules(const struct go_table *table, uint64_t address, struct rules *rules);
