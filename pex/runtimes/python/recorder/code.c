/* Reading a code object's names and lines once, and telling when another has taken its address. */
#include "runtimes/python/recorder/code.h"

#include "recorder/core/memory.h"
#include "recorder/core/store.h"
#include "runtimes/python/recorder/pools.h"
#include "runtimes/python/recorder/requests.h"
#include "runtimes/python/recorder/types.h"

static uint64_t digest_of(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash)
        hash = mix(hash, number_at((const char *)bytes + at, clamp(size - at, 0, sizeof hash)));
    return hash;
}

/* 0 if the line table cannot be read. */
static uint64_t digest_of_lines(const struct python *python, const struct python_code *header) {
    struct span table = python_line_table(python, header);
    void *bytes = allocate(table.size);
    uint64_t digest = memory_read(table.address, bytes, table.size) ? digest_of(bytes, table.size) | 1 : 0;
    free(bytes);
    return digest;
}

/* Instructions beyond the end of the table get its last line. */
static void find_lines(const struct python *python, const struct python_code *header, struct code *code) {
    struct line_run *runs = allocate(code->length * sizeof *runs), *run = runs;
    runs->line = clamp(header->first_line, 0, INT32_MAX);
    size_t count = python_lines(python, header, runs, code->length);
    for (uint64_t index = 0; index < code->length; index++) {
        run += index >= run->end && run + 1 < runs + count;
        code->instructions[index].line = run->line;
    }
    free(runs);
}

/* No version specialises the instructions that return. */
static void find_returns(const struct python *python, uint64_t address, struct code *code) {
    static const struct {
        uint8_t value, generator, constant;
    } RETURNS[] = {[11] = {83, 75, 0}, {83, 75, 121}, {36, 35, 103}, {35, 34, 0}, {33, 32, 0}};
    for (uint64_t index = 0; index < code->length; index++) {
        uint16_t word = memory_number(address + python->at.bytecode + index * CODE_UNIT, CODE_UNIT);
        code->instructions[index].returns = word == RETURNS[python->minor].value ||
                                            word == RETURNS[python->minor].generator ||
                                            ((uint8_t)word && (uint8_t)word == RETURNS[python->minor].constant);
    }
}

uint64_t code_fingerprint(const struct python *python, uint64_t address, struct python_code *header) {
    memory_expect(address, python->at.bytecode);
    return python_read_code(python, address, header) ? mix(header->fingerprint, header->version) | 1 : 0;
}

uint64_t code_local_name(struct interpreter *interpreter, uint64_t address, size_t index) {
    enum { NAMES_BEFORE_FILE = 16 };
    return tuple_item(interpreter, memory_word(address + interpreter->python.at.filename - NAMES_BEFORE_FILE), index);
}

/* The function's globals. 0 if it has been freed or has other code, or if its module is being cleared. */
static uint64_t globals_of(const struct python *python, uint64_t function, uint64_t address) {
    enum { CODE_AFTER_GLOBALS = 32 };
    uint64_t member = function + python->at.head;
    uint64_t globals = memory_word(member + CODE_AFTER_GLOBALS) == address ? memory_word(member) : 0;
    return globals && memory_word(globals + python->at.head) ? globals : 0;
}

/* The code that a frame had when it was read. A frame that is being made, or has ended, can have the function and the
 * globals of other code. */
struct code_source {
    const struct python_frame *frame;
    struct python_code header;
    uint64_t fingerprint;
};

struct names {
    bool is_confirmed; /* A live function had the code, and gave the module. */
    size_t size;
    char texts[3 * NAME_SIZE]; /* The file, the module and the qualified name, each with its NUL. */
};

/* False if the code is gone. */
static bool read_names(const struct python *python, const struct code_source *source, struct names *names) {
    const struct python_frame *frame = source->frame;
    uint64_t globals = globals_of(python, frame->function, frame->code);
    struct python_code header;
    names->is_confirmed = globals;
    if (code_fingerprint(python, frame->code, &header) != source->fingerprint ||
        !python_text(python, header.filename, names->texts, NAME_SIZE))
        return false;
    char *module = strchr(names->texts, 0) + 1;
    python_text(python, python_dict_item(python, globals ?: frame->globals, "__name__"), module, NAME_SIZE);
    char *name = strchr(module, 0) + 1;
    bool has_name = python_text(python, header.qualname, name, NAME_SIZE);
    names->size = strchr(name, 0) + 1 - names->texts;
    return has_name;
}

static enum code_role role_of(const struct python *python, const struct python_code *header,
                              const struct names *names) {
    const char *module = strchr(names->texts, 0) + 1, *name = strchr(module, 0) + 1;
    if (!strcmp(module, "threading") && !strcmp(name, "Thread._bootstrap"))
        return THREAD_START;
    return python_is_shim(python, header) ? SHIM_CODE : ORDINARY_CODE;
}

/* Whether the names and the lines that are there now are those of `code`. */
static bool has_contents(const struct python *python, const struct code_source *source, const struct code *code,
                         struct names *names) {
    return read_names(python, source, names) && digest_of(names->texts, names->size) == code->names_digest &&
           code->lines_digest && digest_of_lines(python, &source->header) == code->lines_digest;
}

/* The job can free the code and its module between any two reads, and make others in their place. So the names are
 * read twice, each time after a check that the code is still there, and must be the same. */
static struct code *read_code(const struct python *python, const struct code_source *source, struct names *names) {
    struct python_code header;
    memory_look_aside();
    if (!read_names(python, source, names) ||
        code_fingerprint(python, source->frame->code, &header) != source->fingerprint)
        return NULL;
    bool was_confirmed = names->is_confirmed;
    struct code *code = allocate(sizeof *code + header.length * sizeof *code->instructions);
    *code = (struct code){.fingerprint = source->fingerprint,
                          .names_digest = digest_of(names->texts, names->size),
                          .lines_digest = digest_of_lines(python, &header),
                          .frame_globals = source->frame->globals,
                          .role = role_of(python, &header, names),
                          .frame_size = header.frame_size,
                          .length = header.length};
    find_returns(python, source->frame->code, code);
    find_lines(python, &header, code);
    memory_look_aside();
    if (has_contents(python, source, code, names) && names->is_confirmed == was_confirmed)
        return code;
    free(code);
    return NULL;
}

struct code *code_at(struct interpreter *interpreter, const struct python_frame *frame) {
    const struct python *python = &interpreter->python;
    struct code_source source = {.frame = frame};
    source.fingerprint = code_fingerprint(python, frame->code, &source.header);
    if (!source.fingerprint)
        return NULL;
    struct code *old = map_get(&interpreter->codes, frame->code);
    bool is_known = old && old->fingerprint == source.fingerprint;
    bool has_serial_number = python->minor > 11;
    if (is_known && has_serial_number && old->trust == CONFIRMED_MODULE)
        return old;
    struct names names;
    /* Without a serial number, later code and all that it points to can lie at the very same addresses. */
    if (is_known && !has_serial_number) {
        memory_resume_aside();
        is_known = has_contents(python, &source, old, &names);
        memory_look_back();
        if (is_known && old->trust == CONFIRMED_MODULE)
            return old;
    }
    if (is_known && old->trust == REPEATED_MODULE && old->frame_globals == frame->globals &&
        !globals_of(python, frame->function, frame->code))
        return old;
    struct code *code = read_code(python, &source, &names);
    memory_look_back();
    if (!code)
        return NULL;
    code->trust = names.is_confirmed || code->role == SHIM_CODE         ? CONFIRMED_MODULE
                  : is_known && old->names_digest == code->names_digest ? REPEATED_MODULE
                                                                        : GUESSED_MODULE;
    if (code->role == ORDINARY_CODE)
        code->role = pool_role(interpreter, frame->code, strchr(strchr(names.texts, 0) + 1, 0) + 1, &code->argument);
    if (code->role == ORDINARY_CODE && interpreter->store->header->options & NAME_WEB_REQUESTS)
        code->role = request_role(interpreter, frame->code, &code->argument);
    struct code_entry entry = {
        .kind = PYTHON_FUNCTION, .line = source.header.first_line, .descriptor = -1, .job = interpreter->job};
    code->code_id =
        code->trust == GUESSED_MODULE ? UNSEEN_CODE : store_code(interpreter->store, entry, names.texts, names.size);
    free(old);
    return *map_at(&interpreter->codes, frame->code) = code;
}
