/* Reading the symbols that an object has only in its file. */
#include "agent/loader/symbol_tables.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/core/files.h"

/* After this many symbols the file's pages are given back, so that a large table adds little to the job's peak. */
enum { SYMBOLS_AT_ONCE = 4096 };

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

static void visit_tables(const struct dl_phdr_info *object, struct file file, symbol_visitor *visit, void *argument) {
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
                visit(object, &symbols[at], text + symbols[at].st_name, argument);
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

void object_visit_symbols(const struct dl_phdr_info *object, symbol_visitor *visit, void *argument) {
    struct file file;
    if (with_file(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", O_RDONLY, map_file, &file) <= 0)
        return;
    visit_tables(object, file, visit, argument);
    KERNEL(munmap, file.bytes, file.size);
}
