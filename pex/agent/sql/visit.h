/* A thread's visits to the agent for the sake of SQL, and the memory that only such a session needs. */
#pragma once

#include "agent/calls/thread.h"

struct sql_visit {
    struct thread *thread;
    struct hold hold;
    uint64_t began;
};

HOT bool sql_is_wanted(void) {
    return session.options & TIME_SQL && session_is_open();
}

/* Puts the tracers of SQLite and libpq in, if the session wants statements. */
void sql_start(void);

/* Between these two the data area stays, no hook runs, and the time is not the program's. The first returns false, and
 * needs no second, if the thread has nowhere to count. */
bool sql_visit_begin(struct sql_visit *visit);
void sql_visit_end(struct sql_visit *visit);

struct sql_memory {
    void *pages;
    size_t size;
    uint64_t area_number;
    struct sql_memory *next;
};

/* During a visit: pages that are zeros again for each new data area, or NULL if there is no memory. */
void *sql_memory(struct sql_memory *memory, size_t size);
/* Gives all such pages back. No thread may be in a visit. */
void sql_unmap(void);

HOT uint64_t sql_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

uint64_t sql_hash(uint64_t seed, const char *text);

/* A key's place in a table is one of so many in a row. A table has that many places more than its size. */
enum { SQL_PLACES = 16 };

HOT size_t sql_first_place(uint64_t key, size_t table_size) {
    return sql_mix(0, key) % table_size;
}

/* The key's place among these keys, or -1. Keys come and go with no lock: 0 is a free place. */
ptrdiff_t sql_find_place(const uint64_t keys[], size_t table_size, uint64_t key);
ptrdiff_t sql_take_place(uint64_t keys[], size_t table_size, uint64_t key);
