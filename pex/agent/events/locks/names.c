/* Naming a lock. Its symbol is looked up once, by a thread that is about to wait in any case. */
#include "agent/events/locks/names.h"

#include <fcntl.h>

#include "agent/core/files.h"
#include "agent/core/text.h"
#include "agent/loader/objects.h"

/* The thread may have little stack. */
enum { SYMBOLS_AT_ONCE = 32, COMPARED_BYTES = SYMBOLS_AT_ONCE * sizeof(ElfW(Sym)), OFFSET_ROOM = sizeof "+0x" + 16 };

static char *append_within(char *end, const char *text, const char *limit) {
    while (end < limit && *text)
        *end++ = *text++;
    *end = 0;
    return end;
}

static const char *last_part(const char *path) {
    for (const char *at = path; *at; at++)
        path = *at == '/' ? at + 1 : path;
    return path;
}

static bool read_at(long fd, void *buffer, size_t size, uint64_t offset) {
    return KERNEL(pread64, fd, buffer, size, offset) == (long)size;
}

/* The start of a file has its layout and its build id, so a file that has been replaced since it was loaded differs. */
static bool is_loaded_from(long fd, const void *start) {
    char bytes[COMPARED_BYTES];
    for (size_t at = 0; at < 2 * sizeof bytes; at += sizeof bytes)
        if (!read_at(fd, bytes, sizeof bytes, at) || __builtin_memcmp(bytes, (const char *)start + at, sizeof bytes))
            return false;
    return true;
}

static bool find_in_table(long fd, const ElfW(Shdr) * table, uint64_t value, ElfW(Sym) * found) {
    ElfW(Sym) symbols[SYMBOLS_AT_ONCE];
    for (uint64_t at = 0; at < table->sh_size; at += sizeof symbols) {
        long size = KERNEL(pread64, fd, symbols, clamp(table->sh_size - at, 0, sizeof symbols), table->sh_offset + at);
        if (size <= 0)
            break;
        for (const ElfW(Sym) *each = symbols; each < symbols + size / sizeof *each; each++)
            if (ELF64_ST_TYPE(each->st_info) == STT_OBJECT && each->st_shndx && value - each->st_value < each->st_size)
                return *found = *each, true;
    }
    return false;
}

/* Returns the offset within the symbol, or -1 if there is none. */
static int64_t read_symbol(long fd, const ElfW(Ehdr) * header, uint64_t value, char *name, size_t size) {
    ElfW(Shdr) table, texts;
    ElfW(Sym) symbol;
    for (size_t at = header->e_shnum; at--;)
        if (read_at(fd, &table, sizeof table, header->e_shoff + at * sizeof table) &&
            (table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM) && find_in_table(fd, &table, value, &symbol) &&
            read_at(fd, &texts, sizeof texts, header->e_shoff + table.sh_link * sizeof texts) &&
            KERNEL(pread64, fd, name, size, texts.sh_offset + symbol.st_name) > 0)
            return value - symbol.st_value;
    return -1;
}

struct search {
    const ElfW(Ehdr) * header;
    uint64_t value;
    char *name;
    int64_t offset;
};

static bool search_file(long fd, void *argument) {
    struct search *search = argument;
    if (is_loaded_from(fd, search->header))
        search->offset = read_symbol(fd, search->header, search->value, search->name, LOCK_NAME_SIZE - OFFSET_ROOM);
    return true;
}

/* `name` is all zeros. With no symbol, the file's name stands in for one, unless the lock's maker says more. */
static void find_symbol(const void *address, char name[static LOCK_NAME_SIZE], bool has_maker) {
    struct found_object object;
    if (!object_find || object_find((uintptr_t)address, &object))
        return;
    const char *path = object.map->l_name;
    uint64_t value = (uintptr_t)address - object.map->l_addr;
    struct search search = {(void *)object.start, value, name, -1};
    with_file(*path ? path : "/proc/self/exe", O_RDONLY, search_file, &search);
    int64_t offset = search.offset;
    if (offset < 0 && has_maker)
        return;
    if (offset < 0)
        append_within(name, *path ? last_part(path) : program_invocation_short_name,
                      name + LOCK_NAME_SIZE - OFFSET_ROOM);
    if (offset)
        append_number(append_text(name + __builtin_strlen(name), "+0x"), offset < 0 ? value : (uint64_t)offset, 16);
}

const char *procedure_part(const struct procedure *procedure, enum name_part part) {
    const char *text = procedure->text_size ? procedure->text : "\0\0\0";
    while (part--)
        text += __builtin_strlen(text) + 1;
    return text;
}

void lock_name_set(struct lock_record *record, const char *symbol) {
    enum { LINE_ROOM = sizeof ":4294967295)" };
    const struct procedure *maker = record->made_in;
    char name[LOCK_NAME_SIZE + LINE_ROOM], *limit = name + LOCK_NAME_SIZE - 1;
    char *end = append_within(name, symbol, limit);
    if (maker && record->made_at_line) {
        end = append_within(end, *symbol ? " (" : "made at ", limit);
        end = append_within(end, last_part(procedure_part(maker, FILE_NAME)), limit);
        append_text(append_number(append_text(end, ":"), record->made_at_line, 10), *symbol ? ")" : "");
    } else if (maker && !*symbol) {
        append_within(append_text(end, "made in "), procedure_part(maker, PROCEDURE_NAME), limit);
    }
    append_within(record->name, name, record->name + LOCK_NAME_SIZE - 1);
    __atomic_store_n(&record->is_named, true, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) void name_by_symbol(struct lock_record *record, const void *address) {
    uint64_t began = ticks();
    char symbol[LOCK_NAME_SIZE] = "";
    find_symbol(address, symbol, record->made_in);
    lock_name_set(record, symbol);
    trace_exclude(began);
}

void lock_describe(char text[static LOCK_TEXT_SIZE], const char *sort, const void *address, bool is_idle) {
    char *end = append_text(text, sort);
    struct lock_record *record = trace_kinds & BIT(EVENT_HOLD) ? lock_record_of(address) : NULL;
    if (record && !__atomic_load_n(&record->is_named, __ATOMIC_ACQUIRE))
        name_by_symbol(record, address);
    end = append_text(end, (char[]){DETAIL_MARK, is_idle ? DETAIL_IDLE_LOCK : DETAIL_LOCK, 0});
    append_within(end, record ? record->name : "", text + LOCK_TEXT_SIZE - 1);
}
