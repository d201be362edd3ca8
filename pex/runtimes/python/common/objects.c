/* Reading the few kinds of Python object that hold names and lines: strings, dicts, instances and line tables. */
#include "runtimes/python/common/python.h"

enum { FEW_KEYS = 30, MOST_KEYS = 1 << 16 };

/* A span of memory that is read a piece at a time. */
struct stream {
    const struct python *python;
    struct span unread;
    size_t at, count;
    uint8_t piece[256];
};

static void stream_open(struct stream *stream, const struct python *python, struct span span) {
    stream->python = python;
    stream->unread = span;
    stream->at = stream->count = 0;
}

/* -1 at the end, or where the memory cannot be read. */
static int take_byte(struct stream *stream) {
    if (stream->at == stream->count) {
        size_t count = stream->unread.size < sizeof stream->piece ? stream->unread.size : sizeof stream->piece;
        if (!count || !stream->python->read(stream->unread.address, stream->piece, count))
            return -1;
        stream->unread = (struct span){stream->unread.address + count, stream->unread.size - count};
        stream->count = count;
        stream->at = 0;
    }
    return stream->piece[stream->at++];
}

/* Returns the number of bytes, which it writes unless `text` is NULL. */
static size_t encode(char *text, uint32_t point) {
    bool is_byte = point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF);
    int more = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    if (text) {
        *text++ = !is_byte ? 0xFF80 >> more | point >> 6 * more : point ? point : '?';
        for (int left = more; left--;)
            *text++ = 0x80 | (point >> 6 * left & 0x3F);
    }
    return 1 + more;
}

/* The letters of a str, and the bytes of one letter. That is 0 if the object is no str. */
static uint32_t find_letters(const struct python *python, uint64_t object, struct span *letters) {
    enum { COMPACT = 8, ASCII = 16 };
    const struct python_offsets *at = &python->at;
    struct structure copy;
    if (!structure_read(python, object, at->head + 3 * WORD, &copy) ||
        FIELD(copy, at->head - WORD, uint64_t) != python->text_type)
        return 0;
    int flags_after = python->is_free_threaded && python->minor >= 14 ? 8 : 2;
    uint32_t flags = FIELD(copy, at->head + 2 * WORD, uint32_t) >> flags_after, width = flags & 7;
    letters->address = object + at->ascii_size + (flags & ASCII ? 0 : python->minor == 11 ? 3 * WORD : 2 * WORD);
    letters->size = FIELD(copy, at->head, uint64_t) * width;
    return flags & COMPACT && width <= sizeof(uint32_t) ? width : 0;
}

size_t python_text(const struct python *python, uint64_t object, char *text, size_t size) {
    enum { LONGEST_LETTER = 4 };
    struct span letters = {0};
    uint32_t width = find_letters(python, object, &letters);
    struct stream stream;
    stream_open(&stream, python, letters);
    size_t used = 0;
    for (int byte; width && used + LONGEST_LETTER < size && (byte = take_byte(&stream)) >= 0;) {
        uint32_t point = byte;
        for (uint32_t index = 1; index < width; index++)
            point |= (uint32_t)(uint8_t)take_byte(&stream) << 8 * index;
        used += encode(text ? text + used : NULL, point);
    }
    if (text)
        text[used] = 0;
    return width ? used + 1 : 0;
}

bool python_text_is(const struct python *python, uint64_t object, const char *name) {
    char text[48];
    size_t size = python_text(python, object, text, sizeof text), same = 0;
    while (same < size && text[same] == name[same])
        same++;
    return size && same == size;
}

bool python_is_shim(const struct python *python, const struct python_code *code) {
    return python_text_is(python, code->filename, "__init__") && python_text_is(python, code->qualname, "__init__");
}

/* `values` is the array of a dict that shares its keys, or 0 if the values lie beside the keys. */
static uint64_t value_named(const struct python *python, uint64_t keys, uint64_t values, const char *name,
                            uint64_t *next, uint64_t most) {
    enum { INDEX_BYTES_AT = 9, KIND_AT = 10, COUNT_AT = 24, INDEX_AT = 32 };
    uint8_t header[INDEX_AT];
    uint64_t count;
    if (!keys || !python->read(keys, header, sizeof header))
        return 0;
    __builtin_memcpy(&count, header + COUNT_AT, sizeof count);
    bool has_hashes = !header[KIND_AT];
    uint64_t first = keys + INDEX_AT + (1ull << header[INDEX_BYTES_AT] % 64) + has_hashes * WORD;
    for (; *next < count && *next < most; ++*next) {
        uint64_t key = first + *next * (2 + has_hashes) * WORD;
        if (python_text_is(python, python_word(python, key), name))
            return python_word(python, values ? values + *next * WORD : key + WORD);
    }
    return 0;
}

static uint64_t values_header(const struct python *python) {
    return python->minor >= 13 ? WORD : 0;
}

static uint64_t item_named(const struct python *python, uint64_t dict, const char *name, uint64_t *next,
                           uint64_t most) {
    uint64_t keys = python_word(python, dict + python->at.head + 2 * WORD);
    uint64_t values = python_word(python, dict + python->at.head + 3 * WORD);
    return value_named(python, keys, values ? values + values_header(python) : 0, name, next, most);
}

uint64_t python_dict_item(const struct python *python, uint64_t dict, const char *name) {
    return item_named(python, dict, name, &(uint64_t){0}, FEW_KEYS);
}

uint64_t python_dict_search(const struct python *python, uint64_t dict, const char *name, uint64_t *next) {
    return item_named(python, dict, name, next, MOST_KEYS);
}

/* An instance has a dict only once something has asked for it. Till then its class has the keys. */
uint64_t python_instance_attribute(const struct python *python, uint64_t instance, const char *name) {
    uint64_t dict = python_word(python, instance - (python->is_free_threaded ? 1 : 3) * WORD);
    if (dict && !(dict & 1))
        return python_dict_item(python, dict, name);
    uint64_t values = python->minor == 11   ? python_word(python, instance - 4 * WORD)
                      : python->minor == 12 ? dict + 1
                                            : instance + python->at.head + values_header(python);
    uint64_t type = python_word(python, instance + python->at.head - WORD);
    return values ? value_named(python, python_word(python, type + python->at.cached_keys), values, name,
                                &(uint64_t){0}, FEW_KEYS)
                  : 0;
}

struct span python_line_table(const struct python *python, const struct python_code *code) {
    enum { BYTES_AFTER_HEAD = 16, LONGEST_TABLE = 1 << 24 };
    uint64_t body = code->linetable + python->at.head, size = python_word(python, body);
    return (struct span){body + BYTES_AFTER_HEAD, size < LONGEST_TABLE ? size : LONGEST_TABLE};
}

static int64_t take_line_change(struct stream *table) {
    uint64_t number = 0;
    for (int shift = 0, byte = 64; byte & 64 && shift < 36 && (byte = take_byte(table)) >= 0; shift += 6)
        number |= (uint64_t)(byte & 63) << shift;
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* CPython's InternalDocs/code_objects.md has the format. An instruction with no line of its own gets the one before. */
size_t python_lines(const struct python *python, const struct python_code *code, struct line_run *runs, size_t most) {
    enum { STARTS_ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    struct stream table;
    stream_open(&table, python, python_line_table(python, code));
    int64_t first = code->first_line > 0 ? code->first_line : 0, line = first;
    struct line_run run = {0};
    size_t count = 0;
    for (int byte; run.end < code->length && (byte = take_byte(&table)) >= 0;) {
        if (byte < STARTS_ENTRY)
            continue;
        int form = byte >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_line_change(&table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        uint32_t shown = line > 0 && line < INT32_MAX ? line : first;
        count += !count || shown != run.line;
        run = (struct line_run){run.end + (byte & 7) + 1, shown};
        if (count <= most)
            runs[count - 1] = run;
    }
    return count;
}
