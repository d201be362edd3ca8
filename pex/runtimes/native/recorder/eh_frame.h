/* Finding the entry of `.eh_frame` that describes a function's frame. */
#pragma once

#include "runtimes/native/common/fde.h"
#include "runtimes/native/recorder/image.h"

struct entries {
    struct section frames;
    struct indexed_entry {
        uint64_t address, offset;
    } * index;
    size_t count;
};

struct entries entries_read(const struct image *image);
bool entries_find(const struct entries *entries, uint64_t address, struct entry *entry);
