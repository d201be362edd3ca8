/* Reading numbers from a section, never past its end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A piece of an executable or a library. */
struct section {
    uint8_t *bytes;
    uint64_t address, size;
};

struct cursor {
    const struct section *section;
    uint64_t at, end;
    bool failed;
};

static inline struct cursor cursor_at(const struct section *section, uint64_t at) {
    return (struct cursor){section, at, section->size, false};
}

static inline bool has_more(const struct cursor *cursor) {
    return !cursor->failed && cursor->at < cursor->end;
}

static inline uint64_t take(struct cursor *cursor, size_t size) {
    cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
    if (cursor->failed)
        return 0;
    uint64_t number = 0;
    memcpy(&number, cursor->section->bytes + cursor->at, size);
    cursor->at += size;
    return number;
}

static inline int64_t take_signed(struct cursor *cursor, size_t size) {
    return (int64_t)(take(cursor, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

/* A number of 7 bits to the byte, low bits first. */
static inline uint64_t take_varying(struct cursor *cursor, bool is_signed) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take(cursor, 1);
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 57 ? number | ~0ull << (shift + 7) : number;
    }
    return number;
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor take_part(struct cursor *cursor, uint64_t size) {
    cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
    struct cursor part = {cursor->section, cursor->at, cursor->at + size, cursor->failed};
    cursor->at += cursor->failed ? 0 : size;
    return part;
}
