/* Finding the entry of `.eh_frame` that describes a function's frame. */
#include "runtimes/native/recorder/eh_frame.h"

/* The linker's sorted table. Being in a segment, it also leads to the frames of a file with no section headers. */
static void read_linkers_index(const struct image *image, const Elf64_Phdr *table, struct entries *entries) {
    struct section header = image_read(image, table->p_offset, table->p_vaddr, table->p_filesz);
    struct cursor cursor = cursor_at(&header, 1);
    uint8_t pointer_form = take(&cursor, 1), count_form = take(&cursor, 1), table_form = take(&cursor, 1);
    uint64_t start = take_pointer(&cursor, pointer_form), count = take(&cursor, 4);
    for (const Elf64_Phdr *part = image->segments; part < image->segments + image->header.e_phnum; part++) {
        uint64_t into = start - part->p_vaddr;
        if (!entries->frames.size && part->p_type == PT_LOAD && into < part->p_filesz)
            entries->frames = image_read(image, part->p_offset + into, start, part->p_filesz - into);
    }
    if (count_form == UNSIGNED_4 && table_form == (FROM_HEADER | SIGNED_4) && count <= header.size / 8) {
        entries->index = allocate(count * sizeof *entries->index);
        for (; entries->count < count; entries->count++) {
            entries->index[entries->count].address = header.address + take_signed(&cursor, 4);
            entries->index[entries->count].offset = header.address + take_signed(&cursor, 4) - entries->frames.address;
        }
    }
    free(header.bytes);
}

static int by_address(const void *one, const void *other) {
    const struct indexed_entry *a = one, *b = other;
    return (a->address > b->address) - (a->address < b->address);
}

/* A static program may have no table. */
static void make_index(struct entries *entries) {
    enum { SMALLEST_RECORD = 8 };
    entries->index = allocate(entries->frames.size / SMALLEST_RECORD * sizeof *entries->index);
    struct entry entry;
    struct cursor record;
    for (uint64_t at = 0; record = fde_record_at(&entries->frames, at), has_more(&record); at = record.end)
        if (fde_read(&entries->frames, at, &entry) && entry.size)
            entries->index[entries->count++] = (struct indexed_entry){entry.address, at};
    qsort(entries->index, entries->count, sizeof *entries->index, by_address);
}

struct entries entries_read(const struct image *image) {
    struct entries entries = {.frames = image_section(image, ".eh_frame")};
    for (const Elf64_Phdr *part = image->segments; part < image->segments + image->header.e_phnum; part++)
        if (part->p_type == PT_GNU_EH_FRAME && !entries.index)
            read_linkers_index(image, part, &entries);
    if (!entries.index)
        make_index(&entries);
    return entries;
}

bool entries_find(const struct entries *entries, uint64_t address, struct entry *entry) {
    size_t low = 0, high = entries->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entries->index[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && fde_read(&entries->frames, entries->index[low - 1].offset, entry) &&
           address - entry->address < entry->size;
}
