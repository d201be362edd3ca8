/* Reading /proc/PID/maps. */
#pragma once

#include "recorder/core/base.h"

struct maps_line {
    uint64_t start, end, offset, inode;
    bool is_code;
    const char *path; /* Good until the visitor returns. */
};

/* A job that has ended, or may not be looked into, has no lines. */
void maps_visit(pid_t pid, void (*visit)(const struct maps_line *line, void *argument), void *argument);
