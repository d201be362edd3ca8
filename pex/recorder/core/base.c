/* Clocks, allocation, small files and a hash table. */
#include "recorder/core/base.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_ns(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? 0 : time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void *needed(void *memory) {
    if (!memory)
        pthread_exit(NULL);
    return memory;
}

void *allocate(size_t size) {
    return needed(calloc(1, size + 1));
}

void *resize(void *memory, size_t size) {
    return needed(realloc(memory, size + 1));
}

int open_file(const char *format, ...) {
    char path[PATH_MAX + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void close_file(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

size_t read_text(int descriptor, char *text, size_t size) {
    size_t length = descriptor < 0 ? 0 : clamp(pread(descriptor, text, size - 1, 0), 0, size - 1);
    text[length] = 0;
    return length;
}

size_t read_once(int descriptor, char *text, size_t size) {
    size_t length = read_text(descriptor, text, size);
    close_file(&descriptor);
    return length;
}

static struct slot *slot_for(const struct map *map, uint64_t key) {
    for (size_t at = mix(0, key);; at++) {
        struct slot *slot = &map->slots[at & (map->size - 1)];
        if (slot->key == key || !slot->key)
            return slot;
    }
}

void **map_at(struct map *map, uint64_t key) {
    if (2 * map->used >= map->size) {
        struct map larger = {.size = map->size ? 2 * map->size : 16, .used = map->used};
        larger.slots = allocate(larger.size * sizeof *larger.slots);
        for (size_t at = 0; at < map->size; at++)
            if (map->slots[at].key)
                *slot_for(&larger, map->slots[at].key) = map->slots[at];
        free(map->slots);
        *map = larger;
    }
    struct slot *slot = slot_for(map, key);
    map->used += !slot->key;
    slot->key = key;
    return &slot->value;
}

void *map_get(const struct map *map, uint64_t key) {
    return map->size ? slot_for(map, key)->value : NULL;
}

void map_remove(struct map *map, uint64_t key) {
    struct slot *hole = map->size ? slot_for(map, key) : NULL;
    if (!hole || !hole->key)
        return;
    *hole = (struct slot){0};
    map->used--;
    /* A search stops at an empty slot, so the entries after the hole are inserted again. */
    for (size_t at = hole - map->slots; map->slots[at = (at + 1) & (map->size - 1)].key;) {
        struct slot moved = map->slots[at];
        map->slots[at] = (struct slot){0};
        *slot_for(map, moved.key) = moved;
    }
}

void map_clear(struct map *map, void (*release)(void *)) {
    for (size_t at = 0; release && at < map->size; at++)
        if (map->slots[at].value)
            release(map->slots[at].value);
    free(map->slots);
    *map = (struct map){0};
}
