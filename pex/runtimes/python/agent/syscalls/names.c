/* Copying a code object's names and lines into slots. The runner decodes them. */
#include "agent/syscalls/own_memory.h"
#include "agent/syscalls/slots.h"
#include "runtimes/python/agent/syscalls/callers.h"

enum { WORD = 8, LONGEST_NAME = 1024, LONGEST_TABLE = 1 << 18, MOST_KEYS = 30 };

struct part {
    uint64_t address;
    uint32_t size, width;
};

/* Empty if it is no string. */
static struct part letters_of(const struct own_python *python, uint64_t object) {
    enum { COMPACT = 8, ASCII = 16 };
    const struct python_layout *at = &python->at;
    int flags_after = python->is_free_threaded && python->minor >= 14 ? 8 : 2;
    uint32_t flags = own_memory_word(object + at->head + 2 * WORD) >> flags_after, width = flags & 7;
    if (own_memory_word(object + at->head - WORD) != python->text_type || !(flags & COMPACT))
        return (struct part){0};
    uint64_t length = own_memory_word(object + at->head);
    uint64_t start = object + at->ascii_size + (flags & ASCII ? 0 : python->minor == OLDEST ? 3 * WORD : 2 * WORD);
    return (struct part){start, (length < LONGEST_NAME ? length : LONGEST_NAME) * width, width};
}

static struct part module_of(const struct own_python *python, uint64_t globals) {
    enum { INDEX_BYTES_AT = 9, KIND_AT = 10, COUNT_AT = 24, INDEX_AT = 32 };
    const uint64_t wanted = 0x5F5F656D616E5F5F; /* __name__ */
    uint64_t keys = own_memory_word(globals + python->at.head + 2 * WORD), count = own_memory_word(keys + COUNT_AT);
    bool has_hashes = !(uint8_t)own_memory_word(keys + KIND_AT);
    uint64_t key = keys + INDEX_AT + (1ull << own_memory_word(keys + INDEX_BYTES_AT) % 64) + has_hashes * WORD;
    for (uint64_t index = 0; index < count && index < MOST_KEYS; index++, key += (2 + has_hashes) * WORD) {
        struct part name = letters_of(python, own_memory_word(key));
        if (name.size == sizeof wanted && own_memory_word(name.address) == wanted)
            return letters_of(python, own_memory_word(key + WORD));
    }
    return (struct part){0};
}

uint32_t python_code_name(const struct own_python *python, uint64_t code, uint64_t globals) {
    enum { BYTES_AFTER_HEAD = 16 };
    const struct python_layout *at = &python->at;
    uint64_t table = own_memory_word(code + at->linetable), table_size = own_memory_word(table + at->head);
    struct part parts[CODE_PARTS] = {
        letters_of(python, own_memory_word(code + at->filename)),
        module_of(python, globals),
        letters_of(python, own_memory_word(code + at->qualname)),
        {table + at->head + BYTES_AFTER_HEAD, table_size < LONGEST_TABLE ? table_size : LONGEST_TABLE, 1},
    };
    size_t size = sizeof(struct code_slot);
    for (int part = 0; part < CODE_PARTS; part++)
        size += parts[part].size;
    uint32_t slot = parts[0].width ? slots_take(round_up(size, CALL_SLOT_SIZE) / CALL_SLOT_SIZE) : 0;
    if (!slot)
        return 0;
    struct code_slot *made = slot_at(slot);
    made->first_line = own_memory_word(code + at->firstlineno);
    for (int part = 0; part < CODE_PARTS; part++) {
        made->sizes[part] = parts[part].size;
        made->widths[part] = parts[part].width;
    }
    /* Before the copies, so that the runner never takes them for slots. No call refers to it until it is whole. */
    slot_publish(made, SLOT_PYTHON);
    char *to = (char *)(made + 1);
    for (int part = 0; part < CODE_PARTS; to += parts[part++].size)
        if (!own_memory_read(parts[part].address, to, parts[part].size))
            return 0;
    return slot;
}
