/* Name patterns, by the rules of model/patterns.py. */
#pragma once

#include "agent/core/agent.h"

/* Whether the first `length` bytes of a UTF-8 name fit: `*` is any run, `?` one character, ASCII case is ignored. */
bool glob_matches(const char *pattern, const char *name, size_t length);
