/* The sampler's file: tables that only grow, within the session's storage. */
#pragma once

#include "recorder/core/base.h"

SHARED struct store_header *store;

/* How much of the storage may be in use for a request to be granted, in percent. Times give way first, then callers. */
enum urgency { FOR_TIMED_SAMPLES = 60, FOR_CALLERS = 85, FOR_COUNTS = 100 };

/* Maps the file, which has only its header so far. Returns 0, or the error's number. */
int store_open(const char *path);
void store_close(void);

/* Copies an entry to the end of a table. NULL if there is no room. */
void *store_add(enum table_kind kind, const void *entry, size_t size, enum urgency urgency);

static inline void *store_table(enum table_kind kind) {
    return (char *)store + store->tables[kind].start;
}

/* The id of the code with this entry and text, which is added if it is new. UNSEEN_CODE if there is no room. */
uint32_t store_code(struct code_entry entry, const char *text, size_t text_size);

/* Now, counted from the origin. */
uint64_t store_time(void);
