/* Watching Python's garbage collections. */
#pragma once

#include <stdbool.h>

/* Puts the callback in, or takes it out. It needs the GIL. */
void python_collections_watch(bool is_wanted);
