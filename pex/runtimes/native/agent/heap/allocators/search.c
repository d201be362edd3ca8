/* Finding the allocators that an object defines, by its symbols. */
#include "runtimes/native/agent/heap/allocators/search.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/core/files.h"
#include "agent/loader/objects.h"

/* After this many symbols the file's pages are given back, so that a large table adds little to the job's peak. */
enum { SYMBOLS_AT_ONCE = 4096 };

static bool is_earlier(struct allocator_name one, struct allocator_name other) {
    return one.family != other.family ? one.family < other.family : one.function < other.function;
}

static void add(struct definitions *found, const struct dl_phdr_info *object, const ElfW(Sym) * symbol,
                const char *text) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_shndx)
        return;
    struct definition new = {allocator_name_of(text), (void *)(object->dlpi_addr + symbol->st_value), symbol->st_size};
    const ElfW(Phdr) *segment = new.name.function ? object_segment(object, PT_LOAD, new.address) : NULL;
    if (!segment || !(segment->p_flags & PF_X) || symbol->st_value + new.size > segment->p_vaddr + segment->p_memsz)
        return;
    for (size_t at = 0; at < found->count; at++)
        if (found->all[at].name.function == new.name.function && found->all[at].address == new.address)
            return;
    if (found->count < MOST_DEFINITIONS)
        found->all[found->count++] = new;
}

static const ElfW(Sym) *
    add_export(struct definitions *found, const struct dl_phdr_info *object, const char *prefix, const char *name) {
    char text[96];
    strcpy(stpcpy(text, prefix), name);
    const ElfW(Sym) *symbol = object_export(object, text);
    if (symbol)
        add(found, object, symbol, text);
    return symbol;
}

static void add_exports(struct definitions *found, const struct dl_phdr_info *object) {
    for (const struct allocator_family *family = ALLOCATOR_FAMILIES; family->prefix; family++)
        if (add_export(found, object, family->prefix, "realloc") || add_export(found, object, family->prefix, "free") ||
            add_export(found, object, family->prefix, "sdallocx"))
            for (const struct allocator_function *function = ALLOCATOR_FUNCTIONS; function->name; function++)
                if (function->interfaces & family->interfaces)
                    add_export(found, object, family->prefix, function->name);
}

struct file {
    const char *bytes;
    size_t size;
};

/* NULL unless the part lies in the file. */
static const void *part_of(struct file file, size_t offset, size_t size) {
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

/* The file may have been replaced since it was loaded. The notes hold its build id. */
static bool is_file_of(struct file file, const ElfW(Ehdr) * header, const struct dl_phdr_info *object) {
    size_t size = object->dlpi_phnum * sizeof *object->dlpi_phdr;
    const void *part = part_of(file, header->e_phoff, size);
    if (!part || memcmp(part, object->dlpi_phdr, size))
        return false;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_NOTE &&
            (!(part = part_of(file, segment->p_offset, segment->p_filesz)) ||
             memcmp(part, (void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz)))
            return false;
    return true;
}

static void add_symbols(struct definitions *found, const struct dl_phdr_info *object, struct file file) {
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header);
    const ElfW(Shdr) *sections = header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    if (!sections || !is_file_of(file, header, object))
        return;
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
            continue;
        const ElfW(Sym) *symbols = part_of(file, table->sh_offset, table->sh_size);
        size_t text_size = sections[table->sh_link].sh_size;
        const char *text = part_of(file, sections[table->sh_link].sh_offset, text_size);
        if (!symbols || !text || !text_size || text[text_size - 1])
            continue;
        for (size_t at = 1; at < table->sh_size / sizeof *symbols; at++) {
            if (symbols[at].st_name < text_size)
                add(found, object, &symbols[at], text + symbols[at].st_name);
            if (at % SYMBOLS_AT_ONCE == 0)
                KERNEL(madvise, file.bytes, file.size, MADV_DONTNEED);
        }
    }
}

static bool map_file(long fd, void *file) {
    struct stat status = {0};
    KERNEL(fstat, fd, &status);
    long address = KERNEL(mmap, 0, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    *(struct file *)file = (struct file){(void *)address, status.st_size};
    return address >= 0;
}

static void add_from_file(struct definitions *found, const struct dl_phdr_info *object) {
    struct file file;
    if (with_file(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", O_RDONLY, map_file, &file) <= 0)
        return;
    add_symbols(found, object, file);
    KERNEL(munmap, file.bytes, file.size);
}

/* Other code has such names too. An allocator has one that allocates and one that frees, with prefixes that begin
 * alike. */
static bool is_allocator(const struct definitions *found, const struct allocator_family *family) {
    bool allocates = false, frees = false;
    for (const struct definition *each = found->all; each < found->all + found->count; each++)
        if (!strncmp(each->name.family->prefix, family->prefix, strlen("mi_"))) {
            allocates |= each->name.function->action == ALLOCATES;
            frees |= each->name.function->action == FREES;
        }
    return allocates && frees;
}

static bool is_alias(const struct definitions *found, const struct definition *definition) {
    for (const struct definition *each = found->all; each < found->all + found->count; each++)
        if (each->address == definition->address && is_earlier(each->name, definition->name))
            return true;
    return false;
}

void allocators_search(const struct dl_phdr_info *object, struct definitions *found) {
    found->count = 0;
    add_exports(found, object);
    add_from_file(found, object);
    bool is_kept[MOST_DEFINITIONS];
    size_t kept = 0;
    for (size_t at = 0; at < found->count; at++)
        is_kept[at] = is_allocator(found, found->all[at].name.family) && !is_alias(found, &found->all[at]);
    for (size_t at = 0; at < found->count; at++)
        if (is_kept[at])
            found->all[kept++] = found->all[at];
    found->count = kept;
}
