/* Finding the entry of `.eh_frame` that describes a function's frame. The Linux Standard Base has the format. */
#include "runtimes/native/recorder/eh_frame.h"

enum { FORM_BITS = 0x0F, BASE_BITS = 0x70, FROM_HERE = 0x10, FROM_HEADER = 0x30, SIGNED_4 = 0x0B, UNSIGNED_4 = 0x03 };

static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding) {
    static const uint8_t SIZES[8] = {8, 0, 2, 4, 8};
    uint64_t base = (encoding & BASE_BITS) == FROM_HERE ? cursor->section->address + cursor->at : 0;
    size_t size = SIZES[encoding & 7];
    bool is_signed = encoding & 8;
    return base + (!size       ? take_varying(cursor, is_signed)
                   : is_signed ? (uint64_t)take_signed(cursor, size)
                               : take(cursor, size));
}

/* Returns how the entries that share it write addresses. */
static uint8_t read_common(struct cursor *cursor, struct entry *entry, bool *has_extras) {
    char letters[8] = "";
    uint8_t encoding = 0;
    take(cursor, 5); /* The CIE's id and version. */
    for (size_t at = 0; at < sizeof letters - 1 && (letters[at] = take(cursor, 1));)
        at++;
    entry->code_factor = take_varying(cursor, false);
    entry->data_factor = take_varying(cursor, true);
    take(cursor, 1); /* The return address's column, which is always the same here. */
    if ((*has_extras = *letters == 'z')) {
        struct cursor extras = take_part(cursor, take_varying(cursor, false));
        for (const char *letter = letters + 1; *letter; letter++) {
            uint8_t form = *letter == 'S' ? 0 : take(&extras, 1);
            if (*letter == 'P')
                take_pointer(&extras, form);
            encoding = *letter == 'R' ? form : encoding;
            entry->is_signal_frame |= *letter == 'S';
        }
    }
    return encoding;
}

static struct cursor record_at(const struct section *frames, uint64_t offset) {
    struct cursor cursor = cursor_at(frames, offset);
    return take_part(&cursor, take(&cursor, 4));
}

/* False for a common entry too. */
static bool read_entry(const struct section *frames, uint64_t offset, struct entry *entry) {
    *entry = (struct entry){.own_program = record_at(frames, offset)};
    struct cursor *own = &entry->own_program;
    uint64_t back = take(own, 4);
    if (!back)
        return false;
    bool has_extras;
    entry->common_program = record_at(frames, offset + 4 - back);
    uint8_t encoding = read_common(&entry->common_program, entry, &has_extras);
    entry->address = take_pointer(own, encoding);
    entry->size = take_pointer(own, encoding & FORM_BITS);
    if (has_extras)
        take_part(own, take_varying(own, false));
    return !own->failed && !entry->common_program.failed;
}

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
    for (uint64_t at = 0; record = record_at(&entries->frames, at), has_more(&record); at = record.end)
        if (read_entry(&entries->frames, at, &entry) && entry.size)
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
    return low && read_entry(&entries->frames, entries->index[low - 1].offset, entry) &&
           address - entry->address < entry->size;
}
