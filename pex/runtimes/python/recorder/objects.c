/* Reading strings, dicts and instances in a job's memory. */
#include "runtimes/python/recorder/objects.h"

#include "recorder/core/memory.h"

enum { WORD = 8, MOST_KEYS = 30 };

bool object_has_type(const struct python *python, uint64_t object, uint64_t type) {
    return memory_word(object + python->at.head - WORD) == type;
}

static char *encode(char *text, uint32_t point) {
    if (point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF)) {
        *text++ = point ? point : '?';
        return text;
    }
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *text++ = 0xFF80 >> more | point >> 6 * more;
    while (more--)
        *text++ = 0x80 | (point >> 6 * more & 0x3F);
    return text;
}

bool object_text(const struct python *python, uint64_t object, char *text, size_t size) {
    enum { LONGEST_LETTER = 4, COMPACT = 8, ASCII = 16 };
    *text = 0;
    if (!object_has_type(python, object, python->text_type))
        return false;
    uint64_t length = memory_word(object + python->at.head);
    int flags_after = python->is_free_threaded && python->minor >= 14 ? 8 : 2;
    uint32_t flags = memory_number(object + python->at.head + 2 * WORD, 4) >> flags_after, width = flags & 7;
    uint64_t letter = object + python->at.ascii_size + (flags & ASCII ? 0 : python->minor == 11 ? 3 * WORD : 2 * WORD);
    if (!(flags & COMPACT) || !width || width > sizeof(uint32_t))
        return false;
    for (char *end = text + size - LONGEST_LETTER; length-- && text < end; letter += width)
        text = encode(text, memory_number(letter, width));
    *text = 0;
    return true;
}

/* `values` is the array of a dict that shares its keys, or 0 if they lie beside the keys. */
static uint64_t value_named(const struct python *python, uint64_t keys, uint64_t values, const char *name) {
    enum { INDEX_BYTES_AT = 9, KIND_AT = 10, COUNT_AT = 24, INDEX_AT = 32 };
    bool has_hashes = !memory_number(keys + KIND_AT, 1);
    uint64_t count = memory_word(keys + COUNT_AT);
    uint64_t key = keys + INDEX_AT + (1ull << memory_number(keys + INDEX_BYTES_AT, 1) % 64) + has_hashes * WORD;
    for (uint64_t index = 0; index < count && index < MOST_KEYS; index++, key += (2 + has_hashes) * WORD) {
        char text[32];
        if (object_text(python, memory_word(key), text, sizeof text) && !strcmp(text, name))
            return memory_word(values ? values + index * WORD : key + WORD);
    }
    return 0;
}

static uint64_t values_header(const struct python *python) {
    return python->minor >= 13 ? WORD : 0;
}

uint64_t object_item(const struct python *python, uint64_t dict, const char *name) {
    uint64_t keys = memory_word(dict + python->at.head + 2 * WORD),
             values = memory_word(dict + python->at.head + 3 * WORD);
    return keys ? value_named(python, keys, values ? values + values_header(python) : 0, name) : 0;
}

/* An instance has a dict only once something has asked for it. Till then its class has the keys. */
uint64_t object_attribute(const struct python *python, uint64_t instance, const char *name) {
    uint64_t dict = memory_word(instance - (python->is_free_threaded ? 1 : 3) * WORD);
    if (dict && !(dict & 1))
        return object_item(python, dict, name);
    uint64_t values = python->minor == 11   ? memory_word(instance - 4 * WORD)
                      : python->minor == 12 ? dict + 1
                                            : instance + python->at.head + values_header(python);
    uint64_t keys = memory_word(memory_word(instance + python->at.head - WORD) + python->at.cached_keys);
    return keys && values ? value_named(python, keys, values, name) : 0;
}
