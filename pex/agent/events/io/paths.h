/* The absolute paths of files. Each function gives the length, which is `size - 1` if the path may have been cut. */
#pragma once

#include "agent/core/agent.h"

/* The path that it has now, or had when it was deleted. `fd` may be AT_FDCWD. Empty if there is no /proc. */
size_t path_of_descriptor(int fd, char *path, size_t size);
/* For a file that is not open, and may not exist. Links and `..` stay as they are. */
size_t path_of_name(int folder, const char *name, char *path, size_t size);
