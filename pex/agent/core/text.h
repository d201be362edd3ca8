/* Building a name without stdio, which is not safe in a signal handler. Each returns the new end, which holds a NUL. */
#pragma once

#include "agent/core/agent.h"

static inline char *append_text(char *end, const char *text) {
    while ((*end = *text++))
        end++;
    return end;
}

static inline char *append_number(char *end, unsigned number, unsigned base) {
    for (unsigned rest = number; end++, rest /= base;)
        ;
    char *digit = end;
    *end = 0;
    do
        *--digit = "0123456789abcdef"[number % base];
    while (number /= base);
    return end;
}
