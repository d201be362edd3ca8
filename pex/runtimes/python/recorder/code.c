/* Reading a code object's names and lines. CPython's InternalDocs/code_objects.md has the format of the line table. */
#include "runtimes/python/recorder/code.h"

#include "recorder/core/memory.h"
#include "recorder/core/store.h"
#include "runtimes/native/recorder/cursor.h"
#include "runtimes/python/recorder/objects.h"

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

static uint64_t digest_of(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash)
        hash = mix(hash, number_at((const char *)bytes + at, clamp(size - at, 0, sizeof hash)));
    return hash;
}

/* Returns the line table's digest, or 0 if it cannot be read. It is decoded into `code`, if that is given. */
static uint64_t read_lines(const struct python *python, uint64_t address, struct code *code) {
    enum { BYTES_AFTER_HEAD = 16 };
    uint64_t object = memory_word(address + python->at.linetable);
    struct section table = {.size = clamp(memory_word(object + python->at.head), 0, LONGEST_TABLE)};
    table.bytes = allocate(table.size);
    bool is_read = memory_read(object + python->at.head + BYTES_AFTER_HEAD, table.bytes, table.size);
    if (code)
        decode_lines(cursor_at(&table, 0), code->first_line, code);
    uint64_t digest = is_read ? digest_of(table.bytes, table.size) | 1 : 0;
    free(table.bytes);
    return digest;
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

/* Tells a code object from a later one at its address, though in 3.11 not always. 0 if there is none there. */
static uint64_t fingerprint_of(const struct python *python, uint64_t address) {
    enum { VERSION_AFTER_LINE = 24 }; /* From 3.12 on, co_version is a serial number. */
    const struct python_layout *at = &python->at;
    memory_expect(address, at->bytecode);
    uint64_t length = memory_word(address + at->head);
    if (!object_has_type(python, address, python->code_type) || !length || length > LONGEST_CODE)
        return 0;
    uint64_t hash = mix(length, memory_number(address + at->firstlineno, 4));
    hash = mix(hash, memory_number(address + at->firstlineno + VERSION_AFTER_LINE, 4));
    hash = mix(mix(hash, memory_word(address + at->linetable)), memory_word(address + at->filename));
    return mix(hash, memory_word(address + at->qualname)) | 1;
}

/* The function's globals. 0 if it has been freed or has other code, or if its module is being cleared. */
static uint64_t globals_of(const struct python *python, uint64_t function, uint64_t address) {
    enum { CODE_AFTER_GLOBALS = 32 };
    uint64_t member = function + python->at.head;
    uint64_t globals = memory_word(member + CODE_AFTER_GLOBALS) == address ? memory_word(member) : 0;
    return globals && memory_word(globals + python->at.head) ? globals : 0;
}

/* Where a frame's code and its module's name are found. */
struct code_source {
    uint64_t address, fingerprint, function;
    uint64_t frame_globals; /* A frame that is being made, or has ended, can have those of other code. */
};

struct names {
    bool is_confirmed; /* A live function had the code, and gave the module. */
    size_t size;
    char texts[3 * NAME_SIZE]; /* The file, the module and the qualified name, each with its NUL. */
};

/* False if the code is gone. */
static bool read_names(const struct python *python, const struct code_source *source, struct names *names) {
    uint64_t globals = globals_of(python, source->function, source->address);
    names->is_confirmed = globals;
    if (fingerprint_of(python, source->address) != source->fingerprint ||
        !object_text(python, memory_word(source->address + python->at.filename), names->texts, NAME_SIZE))
        return false;
    char *module = strchr(names->texts, 0) + 1;
    object_text(python, object_item(python, globals ?: source->frame_globals, "__name__"), module, NAME_SIZE);
    char *name = strchr(module, 0) + 1;
    bool has_name = object_text(python, memory_word(source->address + python->at.qualname), name, NAME_SIZE);
    names->size = strchr(name, 0) + 1 - names->texts;
    return has_name;
}

static enum code_role role_of(const struct names *names) {
    const char *file = names->texts, *module = strchr(file, 0) + 1, *name = strchr(module, 0) + 1;
    if (!strcmp(module, "threading") && !strcmp(name, "Thread._bootstrap"))
        return THREAD_START;
    return !strcmp(file, "__init__") && !strcmp(name, "__init__") ? SHIM_CODE : ORDINARY_CODE;
}

/* Whether the names and the lines that are there now are those of `code`. */
static bool has_contents(const struct python *python, const struct code_source *source, const struct code *code,
                         struct names *names) {
    return read_names(python, source, names) && digest_of(names->texts, names->size) == code->names_digest &&
           code->lines_digest && read_lines(python, source->address, NULL) == code->lines_digest;
}

/* The job can free the code and its module between any two reads, and make others in their place. So the names are
 * read twice, each time after a check that the code is still there, and must be the same. */
static struct code *read_code(const struct python *python, const struct code_source *source, struct names *names) {
    const struct python_layout *at = &python->at;
    uint64_t line = source->address + at->firstlineno;
    memory_look_aside();
    if (!read_names(python, source, names))
        return NULL;
    bool was_confirmed = names->is_confirmed;
    uint64_t length = clamp(memory_word(source->address + at->head), 0, LONGEST_CODE);
    /* The counts of its stack's slots and of its variables lie on either side of the line. */
    uint64_t slots = memory_number(line - 4, 4) + memory_number(line + 4, 4);
    struct code *code = allocate(sizeof *code + length * sizeof *code->instructions);
    *code = (struct code){.fingerprint = source->fingerprint,
                          .names_digest = digest_of(names->texts, names->size),
                          .frame_globals = source->frame_globals,
                          .first_line = memory_number(line, 4),
                          .role = role_of(names),
                          .frame_size = at->localsplus + 8 * slots,
                          .length = length};
    find_returns(python, source->address, code);
    code->lines_digest = read_lines(python, source->address, code);
    memory_look_aside();
    if (has_contents(python, source, code, names) && names->is_confirmed == was_confirmed)
        return code;
    free(code);
    return NULL;
}

struct code *code_at(struct python *python, uint32_t job, uint64_t address, uint64_t frame) {
    struct code_source source = {.address = address, .fingerprint = fingerprint_of(python, address)};
    if (!source.fingerprint)
        return NULL;
    struct code *old = map_get(&python->codes, address);
    bool is_known = old && old->fingerprint == source.fingerprint;
    bool has_serial_number = python->minor > 11;
    if (is_known && has_serial_number && old->trust == CONFIRMED_MODULE)
        return old;
    source.function = memory_word(frame + python->at.funcobj) & ~REFERENCE_TAGS;
    source.frame_globals = memory_word(frame + python->at.globals);
    struct names names;
    /* Without a serial number, later code and all that it points to can lie at the very same addresses. */
    if (is_known && !has_serial_number) {
        memory_resume_aside();
        is_known = has_contents(python, &source, old, &names);
        memory_look_back();
        if (is_known && old->trust == CONFIRMED_MODULE)
            return old;
    }
    if (is_known && old->trust == REPEATED_MODULE && old->frame_globals == source.frame_globals &&
        !globals_of(python, source.function, address))
        return old;
    struct code *code = read_code(python, &source, &names);
    memory_look_back();
    if (!code)
        return NULL;
    code->trust = names.is_confirmed || code->role == SHIM_CODE         ? CONFIRMED_MODULE
                  : is_known && old->names_digest == code->names_digest ? REPEATED_MODULE
                                                                        : GUESSED_MODULE;
    struct code_entry entry = {.kind = PYTHON_FUNCTION, .line = code->first_line, .descriptor = -1, .job = job};
    code->code_id =
        code->trust == GUESSED_MODULE ? UNSEEN_CODE : store_code(python->store, entry, names.texts, names.size);
    free(old);
    return *map_at(&python->codes, address) = code;
}
