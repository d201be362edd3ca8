/* The event of opening a file. Both keep errno. */
#pragma once

#include "agent/events/io/operation.h"

void open_begin(struct operation *operation, const char *name);
/* `name` counts from `folder`. `fd` is negative for a failure, whose cause is in errno. */
void open_end(struct operation *operation, int folder, const char *name, int fd);
