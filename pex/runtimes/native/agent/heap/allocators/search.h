/* Finding the allocators that an object defines, by its symbols. */
#pragma once

#include <link.h>

#include "runtimes/native/agent/heap/allocators/functions.h"

enum { MOST_DEFINITIONS = 256 };

struct definitions {
    size_t count;
    struct definition {
        struct allocator_name name;
        uint8_t *address;
        size_t size;
    } all[MOST_DEFINITIONS];
};

/* Lists each function once, whatever aliases it has. Those that the object does not export are found in its file. */
void allocators_search(const struct dl_phdr_info *object, struct definitions *found);
