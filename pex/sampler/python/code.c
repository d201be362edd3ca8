/* Reading a code object's names and lines. CPython's InternalDocs/code_objects.md has the format of the line table. */
#include "python/code.h"

#include "memory.h"
#include "native/cursor.h"
#include "python/objects.h"
#include "store.h"

enum { NAME_SIZE = 1024, LONGEST_CODE = 1 << 22, LONGEST_TABLE = 1 << 24 };

static int64_t take_line_change(struct cursor *table) {
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do
        number |= ((byte = take(table, 1)) & 63) << shift;
    while (byte & 64 && (shift += 6) < 36);
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* An instruction that has no line of its own is given the one before it. */
static void decode_lines(struct cursor table, int64_t line, struct code *code) {
    enum { STARTS_ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    int64_t first = line;
    for (uint64_t unit = 0; unit < code->length;) {
        uint8_t byte = take(&table, 1), form = byte >> 3 & 15;
        if (byte < STARTS_ENTRY && !table.failed)
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_line_change(&table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        for (int left = (byte & 7) + 1; left-- && unit < code->length;)
            code->instructions[unit++].line = line > 0 ? line : first;
    }
}

static bool read_lines(const struct python *python, uint64_t address, int32_t first_line, struct code *code) {
    enum { BYTES_AFTER_HEAD = 16 };
    uint64_t object = memory_word(address + python->at.linetable);
    struct section table = {.size = clamp(memory_word(object + python->at.head), 0, LONGEST_TABLE)};
    table.bytes = allocate(table.size);
    bool is_read = memory_read(object + python->at.head + BYTES_AFTER_HEAD, table.bytes, table.size);
    decode_lines(cursor_at(&table, 0), first_line, code);
    free(table.bytes);
    return is_read;
}

/* No version specialises these. */
static void find_returns(const struct python *python, uint64_t address, struct code *code) {
    static const struct {
        uint8_t value, generator, constant;
    } RETURNS[] = {[11] = {83, 75, 0}, {83, 75, 121}, {36, 35, 103}, {35, 34, 0}, {33, 32, 0}};
    for (uint64_t unit = 0; unit < code->length; unit++) {
        uint16_t word = memory_number(address + python->at.bytecode + unit * CODE_UNIT, CODE_UNIT);
        code->instructions[unit].returns = word == RETURNS[python->minor].value ||
                                           word == RETURNS[python->minor].generator ||
                                           ((uint8_t)word && (uint8_t)word == RETURNS[python->minor].constant);
    }
}

/* Those of the frame's function, or 0 if that has been freed or has other code. The frame's own are less sure: one that
 * is being made has those of the one before it, and one that has ended can point to new code at the old address. */
static uint64_t sure_globals(const struct python *python, uint64_t address, uint64_t frame) {
    enum { CODE_AFTER_GLOBALS = 32 };
    const struct python_layout *at = &python->at;
    uint64_t globals = (memory_word(frame + at->funcobj) & ~REFERENCE_TAGS) + at->head;
    return memory_word(globals + CODE_AFTER_GLOBALS) == address ? memory_word(globals) : 0;
}

static bool read_names(const struct python *python, uint32_t job, uint64_t address, uint64_t globals, int32_t line,
                       struct code *code) {
    char file[3 * NAME_SIZE];
    if (!object_text(python, memory_word(address + python->at.filename), file, NAME_SIZE))
        return false;
    char *module = strchr(file, 0) + 1;
    object_text(python, object_item(python, globals, "__name__"), module, NAME_SIZE);
    char *name = strchr(module, 0) + 1;
    if (!object_text(python, memory_word(address + python->at.qualname), name, NAME_SIZE))
        return false;
    if (!strcmp(module, "threading") && !strcmp(name, "Thread._bootstrap"))
        code->role = THREAD_START;
    else if (!strcmp(file, "__init__") && !strcmp(name, "__init__"))
        code->role = SHIM_CODE;
    struct unit_entry entry = {.kind = PYTHON_UNIT, .line = line, .descriptor = -1, .job = job};
    code->unit = store_unit(entry, file, strchr(name, 0) + 1 - file);
    return true;
}

struct code *code_at(struct python *python, uint32_t job, uint64_t address, uint64_t frame) {
    const struct python_layout *at = &python->at;
    struct code *known = map_get(&python->codes, address);
    memory_expect(address, at->bytecode);
    uint64_t length = memory_word(address + at->head);
    if (!object_has_type(python, address, python->code_type) || !length || length > LONGEST_CODE)
        return NULL;
    int32_t first_line = memory_number(address + at->firstlineno, 4);
    uint64_t fingerprint = mix(mix(length, first_line), memory_word(address + at->linetable));
    fingerprint = mix(mix(fingerprint, memory_word(address + at->filename)), memory_word(address + at->qualname));
    bool is_known = known && known->fingerprint == fingerprint;
    uint64_t globals = is_known && known->is_confirmed ? 0 : sure_globals(python, address, frame);
    if (is_known && !globals)
        return known;
    /* The counts of its stack's slots and of its variables lie on either side of the line. */
    uint64_t slots = memory_number(address + at->firstlineno - 4, 4) + memory_number(address + at->firstlineno + 4, 4);
    struct code *code = allocate(sizeof *code + length * sizeof *code->instructions);
    *code = (struct code){.fingerprint = fingerprint, .frame_size = at->localsplus + 8 * slots, .length = length};
    code->is_confirmed = globals;
    if (!read_lines(python, address, first_line, code) ||
        !read_names(python, job, address, globals ?: memory_word(frame + at->globals), first_line, code)) {
        free(code);
        return NULL;
    }
    find_returns(python, address, code);
    free(known);
    return *map_at(&python->codes, address) = code;
}
