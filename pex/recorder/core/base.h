/* What every file of the sampler uses. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "abi/store.h"
#include "agent/core/agent.h"

enum { MILLISECOND = 1000000 };

uint64_t clock_ns(clockid_t clock);

/* The thread takes no signals, which are Python's. Returns 0, or the error's number. */
int start_thread(pthread_t *thread, const char *name, void *(*work)(void *));

/* Zeroed memory, and realloc. With none to be had the sampler ends, and leaves word of it. */
void *allocate(size_t size);
void *resize(void *memory, size_t size);

/* Opens a file for reading, by a printf format. */
__attribute__((format(printf, 1, 2))) int open_file(const char *format, ...);
/* Closes the descriptor unless it is -1, and makes it so. */
void close_file(int *descriptor);
/* Closes it, and returns false, if keeping it would leave the process too few. */
bool keep_file(int *descriptor);
/* Reads the start of a file and adds a NUL. Returns its length: 0 if it cannot be read. */
size_t read_text(int descriptor, char *text, size_t size);
/* The same, and closes it. */
size_t read_once(int descriptor, char *text, size_t size);

/* A hash table from numbers other than 0 to pointers. */
struct map {
    struct slot {
        uint64_t key;
        void *value;
    } * slots;
    size_t size, used;
};

/* Where the key's value is. A new one is NULL. The place is good until the next call. */
void **map_at(struct map *map, uint64_t key);
/* NULL if the key is not there. */
void *map_get(const struct map *map, uint64_t key);
/* `release` is given each value, unless it is NULL. */
void map_clear(struct map *map, void (*release)(void *));

static inline uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

/* A little-endian number at any alignment. */
static inline uint64_t number_at(const void *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}
