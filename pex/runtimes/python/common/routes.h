/* The names of web requests: a method and a path in which each id is `{id}`. As in python.h, no C library is called. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ROUTE_SIZE = 256 };

/* Writes `METHOD /path`. Numbers, tokens and addresses are folded, and a query string is left out. */
void route_fold(const char *method, const char *path, char name[static ROUTE_SIZE]);

/* Writes the name for a framework's pattern that has matched the end of `path`. The pattern has parameters in braces,
 * in angle brackets or as the groups of a regular expression. One that takes several segments becomes `{path}`. */
void route_of_pattern(const char *method, const char *path, const char *pattern, char name[static ROUTE_SIZE]);

/* Whether `text` fits a name that may have `{id}` and `{path}` in it. */
bool route_matches(const char *name, const char *text);

/* Copies a name with the segment at this index as `{id}`. False if it has no such segment. */
bool route_widen(const char *name, size_t index, char wider[static ROUTE_SIZE]);
/* The name with `{path}` for all after its first segment. False if nothing follows that. */
bool route_shorten(const char *name, char shorter[static ROUTE_SIZE]);
