/* From a frame's instruction to its procedure and line.
 *
 * Each code object is named and its line table decoded once. Its type's destructor is wrapped, so that what is known of
 * it goes before another can have its address. */
#include "runtimes/python/agent/heap/lines.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "agent/core/storage.h"
#include "agent/heap/cost.h"
#include "agent/syscalls/own_memory.h"
#include "runtimes/python/agent/heap/free_lists.h"
#include "runtimes/python/agent/names.h"

enum { BUCKETS = 1 << 13, LARGEST_RECORDS_SIZE = 4 << 20 };

struct known_code {
    struct known_code *next;
    uintptr_t code;
    struct procedure *procedure;
    uint32_t length, first_traceable, run_count;
    struct line_run runs[];
};

/* The agent's lock guards all but the cache. When the records are full, all are forgotten. */
static struct tables {
    struct cached_line cache[CACHED_INSTRUCTIONS];
    struct known_code *buckets[BUCKETS];
    size_t used;
    char records[];
} * tables;
static size_t records_size;

volatile struct cached_line *cached_lines;
uint64_t lines_salt;
static python_destructor *destroy_code;
static bool is_wrapped;

static struct known_code **link_to(uintptr_t code) {
    struct known_code **link = &tables->buckets[(code * HASH_FACTOR >> 32) % BUCKETS];
    while (*link && (*link)->code != code)
        link = &(*link)->next;
    return link;
}

/* This gives the pages back too. */
static void forget_all(void) {
    lines_salt += HASH_FACTOR;
    if (KERNEL(madvise, tables, sizeof *tables + records_size, MADV_DONTNEED))
        memset(tables, 0, offsetof(struct tables, records));
}

static void forget(uintptr_t code) {
    struct known_code **link = link_to(code), *known = *link;
    if (!known)
        return;
    *link = known->next;
    lines_salt += HASH_FACTOR;
    uintptr_t before_first = code + python_layout.at.bytecode - CODE_UNIT;
    for (size_t index = 0; index <= known->length && index < CACHED_INSTRUCTIONS; index++) {
        volatile struct cached_line *entry = lines_entry(before_first + index * CODE_UNIT);
        if (entry->check && (entry->check ^ entry->packed * HASH_FACTOR) - before_first <= known->length * CODE_UNIT)
            entry->check = entry->packed = 0;
    }
}

static void forget_and_destroy(PyObject *code) {
    agent_lock();
    if (tables)
        forget((uintptr_t)code);
    agent_unlock();
    destroy_code(code);
}

/* Whether no other thread can be changing an object. */
static bool holds_gil(void) {
    return !python_layout.is_free_threaded && py.PyThreadState_GetUnchecked() == py.PyGILState_GetThisThreadState();
}

static void read_global(PyObject *globals, const char *name, const char *attribute, char text[static NAME_SIZE]) {
    struct python careful = python_layout;
    careful.read = own_memory_read;
    *per_thread(own_memory_reader) = KERNEL(gettid);
    const struct python *reader = holds_gil() ? &python_layout : &careful;
    uint64_t value = globals ? python_dict_item(reader, (uintptr_t)globals, name) : 0;
    if (value && attribute)
        value =
            value == (uintptr_t)py._Py_NoneStruct ? 0 : python_instance_attribute(reader = &careful, value, attribute);
    if (!value || !python_text(reader, value, text, NAME_SIZE))
        *text = 0;
}

static struct procedure *name(const struct python_frame *frame, const struct python_code *code) {
    enum { FLAGS_AFTER_HEAD = 4 * WORD };
    char function[NAME_SIZE] = "", file[NAME_SIZE] = "";
    python_text(&python_layout, code->qualname, function, sizeof function);
    python_text(&python_layout, code->filename, file, sizeof file);
    return names_procedure(read_global, (PyObject *)frame->globals, function, file, code->first_line,
                           *(int *)(frame->code + python_layout.at.head + FLAGS_AFTER_HEAD));
}

/* The hooks have mostly named it already. A subinterpreter's code has slots that are not theirs. */
static struct procedure *named_by_hooks(const struct python_frame *frame) {
    return code_slot >= 0 && holds_gil() && python_main_state() ? names_peek((PyObject *)frame->code) : NULL;
}

static struct known_code *add_record(uintptr_t address, const struct python_code *code) {
    const struct python_offsets *at = &python_layout.at;
    size_t run_count =
        clamp(python_lines(&python_layout, code, NULL, 0), 0, records_size / 2 / sizeof(struct line_run));
    size_t size = sizeof(struct known_code) + run_count * sizeof(struct line_run);
    if (tables->used + size > records_size)
        forget_all();
    struct known_code *known = (struct known_code *)(tables->records + tables->used);
    tables->used += size;
    /* That index lies before the pointer to the code's slots, which is the last field that all builds have. */
    int first_traceable = *(int *)(address + (at->co_tlbc ?: at->bytecode) - 2 * WORD);
    *known = (struct known_code){NULL, address, NULL, code->length, first_traceable, run_count};
    python_lines(&python_layout, code, known->runs, run_count);
    return *link_to(address) = known;
}

static int64_t index_in_code(const struct python_frame *frame) {
    return (int64_t)(frame->instruction - frame->code - python_layout.at.bytecode) / CODE_UNIT;
}

/* A frame that has not begun is not named. That of the shim below an __init__ never begins, and has no globals. */
static bool needs_name(const struct known_code *known, const struct python_frame *frame) {
    return !known->procedure && index_in_code(frame) >= known->first_traceable;
}

static bool is_of_asyncio(const struct procedure *procedure) {
    return procedure != &other_procedure && !strcmp(procedure->text, "asyncio");
}

static void learn(void *running) {
    const struct python_frame *frame = running;
    struct python_code code;
    if (!python_read_code(&python_layout, frame->code, &code))
        return;
    struct known_code *known = *link_to(frame->code) ?: add_record(frame->code, &code);
    if (!needs_name(known, frame))
        return;
    known->procedure = named_by_hooks(frame) ?: name(frame, &code);
    if (session.options & WITHOUT_HOOKS && is_of_asyncio(known->procedure) && holds_gil() && python_main_state())
        free_lists_close_asyncio_soon();
}

static struct python_line line_at(const struct known_code *known, int64_t index) {
    if (index < known->first_traceable)
        return (struct python_line){0};
    size_t low = 0;
    for (size_t high = known->run_count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(known->runs[middle - 1].end <= index ? &low : &high) = middle;
    }
    return (struct python_line){known->procedure, known->run_count ? known->runs[low].line : 0};
}

uintptr_t lines_original_instruction(uintptr_t frame) {
    const struct python_offsets *at = &python_layout.at;
    uintptr_t instruction = frame_word(frame, at->instr_ptr),
              code = frame_word(frame, at->executable) & ~REFERENCE_TAGS;
    uint32_t copy = frame_word(frame, at->tlbc_index);
    return copy ? instruction - frame_word(frame_word(code, at->co_tlbc), (1ull + copy) * WORD) + code + at->bytecode
                : instruction;
}

struct python_line lines_look_up(uintptr_t address) {
    struct python_frame frame;
    struct python_line found = {0};
    if (!python_read_frame(&python_layout, address, &frame))
        return found;
    uintptr_t instruction = frame.instruction =
        frame.bytecode_copy ? lines_original_instruction(address) : frame.instruction;
    agent_lock();
    const struct known_code *known = *link_to(frame.code);
    if (!known || needs_name(known, &frame)) {
        ledger_note_slow_work();
        own_stack_run(learn, &frame);
        known = *link_to(frame.code);
    }
    int64_t index = index_in_code(&frame);
    if (known && index >= -1 && index < known->length) {
        found = line_at(known, index);
        uint64_t packed = (uintptr_t)found.procedure / PROCEDURE_ALIGNMENT << LINE_BITS | found.line;
        if (found.line < BIT(LINE_BITS)) {
            lines_entry(instruction)->packed = packed;
            lines_entry(instruction)->check = instruction ^ packed * HASH_FACTOR;
        }
    }
    agent_unlock();
    return found;
}

bool lines_start(void) {
    if (!tables && !(tables = lazy_pages(sizeof *tables + (records_size = storage_cache_size(LARGEST_RECORDS_SIZE)))))
        return false;
    cached_lines = tables->cache;
    if (!is_wrapped) {
        forget_all();
        destroy_code = *python_destructor_slot(py.PyCode_Type);
        *python_destructor_slot(py.PyCode_Type) = forget_and_destroy;
    }
    return is_wrapped = true;
}

/* Under a destructor that somebody else has added, ours has to stay in. */
void lines_stop(void) {
    if (!is_wrapped || *python_destructor_slot(py.PyCode_Type) != forget_and_destroy)
        return;
    *python_destructor_slot(py.PyCode_Type) = destroy_code;
    is_wrapped = false;
    agent_lock();
    if (tables)
        forget_all();
    agent_unlock();
}

void lines_unmap(void) {
    if (tables)
        KERNEL(munmap, tables, sizeof *tables + records_size);
    tables = NULL;
}
