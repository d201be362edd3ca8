/* Text without the C library, whose functions are not safe in a signal handler and cost a short job page faults.
 * Those that append return the new end, which holds a NUL. */
#pragma once

#include "agent/core/agent.h"

static inline char *append_text(char *end, const char *text) {
    while ((*end = *text++))
        end++;
    return end;
}

/* Reads the decimal number that follows any spaces, and moves `text` past it. */
static inline uint64_t take_number(const char **text) {
    uint64_t number = 0;
    while (**text == ' ')
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    return number;
}

static inline char *append_number(char *end, uint64_t number, unsigned base) {
    for (uint64_t rest = number; end++, rest /= base;)
        ;
    char *digit = end;
    *end = 0;
    do
        *--digit = "0123456789abcdef"[number % base];
    while (number /= base);
    return end;
}
