/* Finding the entry of `.eh_frame` that describes a function's frame. */
#pragma once

#include "runtimes/native/recorder/cursor.h"

struct entries {
    struct section frames;
    struct indexed_entry {
        uint64_t address, offset;
    } * index;
    size_t count;
};

struct entry {
    uint64_t address, size;
    uint64_t code_factor;
    int64_t data_factor;
    bool is_signal_frame;
    struct cursor common_program, own_program;
};

struct entries entries_read(const struct image *image);
bool entries_find(const struct entries *entries, uint64_t address, struct entry *entry);
