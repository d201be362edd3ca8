/* What every file of the recorder uses: clocks, allocation, small files and a hash table. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "abi/store.h"
#include "agent/core/agent.h"

enum { MILLISECOND = 1000000 };

uint64_t clock_ns(clockid_t clock);

/* Zeroed memory, and realloc. With none to be had the calling thread ends, and api.c marks its store. */
void *allocate(size_t size);
void *resize(void *memory, size_t size);

/* Opens a file for reading, by a printf format. */
__attribute__((format(printf, 1, 2))) int open_file(const char *format, ...);
/* Closes the descriptor unless it is -1, and makes it so. */
void close_file(int *descriptor);
/* Reads the start of a file and adds a NUL. Returns its length: 0 if it cannot be read. */
size_t read_text(int descriptor, char *text, size_t size);
/* Reads as `read_text` does, and closes the descriptor. */
size_t read_once(int descriptor, char *text, size_t size);

/* A hash table from numbers other than 0 to pointers. */
struct map {
    struct slot {
        uint64_t key;
        void *value;
    } * slots;
    size_t size, used;
};

/* The address of the key's value, which is NULL if the key is new. The address is good until the map next changes. */
void **map_at(struct map *map, uint64_t key);
/* NULL if the key is not there. */
void *map_get(const struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
/* `release` may be NULL. Otherwise it is given each value. */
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
