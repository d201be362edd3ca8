/* Name patterns. */
#include "agent/core/glob.h"

static char lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

static const char *next_character(const char *text, const char *end) {
    do
        text++;
    while (text < end && (*text & 0xC0) == 0x80);
    return text;
}

bool glob_matches(const char *pattern, const char *name, size_t length) {
    const char *end = name + length, *after_star = NULL, *retry = NULL;
    while (name < end) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == '?') {
            pattern++;
            name = next_character(name, end);
        } else if (*pattern && lower(*pattern) == lower(*name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = retry = next_character(retry, end);
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}
