/* Reading the few kinds of Python object that names are kept in. */
#pragma once

#include "runtimes/python/recorder/interpreter.h"

bool object_has_type(const struct python *python, uint64_t object, uint64_t type);

/* Copies a str as UTF-8, with its escaped bytes as they were, and a NUL. False, with no text, if it is none. */
bool object_text(const struct python *python, uint64_t object, char *text, size_t size);

/* These look only among the first few entries, and give 0 if the name is not there. */
uint64_t object_item(const struct python *python, uint64_t dict, const char *name);
uint64_t object_attribute(const struct python *python, uint64_t instance, const char *name);
