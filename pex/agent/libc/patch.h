/* Changing a pointer in a loaded object's data, which the loader may have made read-only. */
#pragma once

#include <link.h>

#include "core/agent.h"

/* `object` is the one that holds `slot`. */
void patch_pointer(const struct dl_phdr_info *object, void **slot, void *value);
bool object_holds(const struct dl_phdr_info *object, const void *address);
