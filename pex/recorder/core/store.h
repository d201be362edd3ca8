/* Writing a store: tables that only grow, within the session's storage. abi/store.h describes the file. */
#pragma once

#include "recorder/core/base.h"

struct store {
    struct store_header *header;     /* The start of the mapped file. */
    uint64_t interval_ns, origin_ns; /* Copies of the header's. */
    int file;
    uint64_t table_size, storage_used;
    struct map code_ids; /* By a hash of the entry and its text. */
    uint32_t next_code_id;
};

/* How much of the storage may be in use for a request to be granted, in percent. Times give way first, then callers. */
enum urgency { FOR_TIMED_SAMPLES = 60, FOR_CALLERS = 85, FOR_COUNTS = 100 };

/* Maps the file, which has only its header so far. Returns 0, or an errno. */
int store_open(struct store *store, const char *path);
void store_close(struct store *store);

/* Copies an entry to the end of a table. NULL if there is no room. */
void *store_add(struct store *store, enum table_kind kind, const void *entry, size_t size, enum urgency urgency);

static inline void *store_table(const struct store *store, enum table_kind kind) {
    return (char *)store->header + PAGE + kind * store->table_size;
}

/* The id of the code with this entry and text, which is added if it is new. UNSEEN_CODE if there is no room. */
uint32_t store_code(struct store *store, struct code_entry entry, const char *text, size_t text_size);

/* Now, counted from the origin. */
uint64_t store_time(const struct store *store);

/* Whether the descriptor stays open. One that would leave the process too few is closed, with a remark in the store. */
bool keep_file(struct store *store, int *descriptor);
