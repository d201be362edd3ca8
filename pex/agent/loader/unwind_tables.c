/* Finding an address's entry in `.eh_frame`, in place of libgcc's search. That locks the loader's list unless it was
 * built against glibc 2.35 or later. A wheel is built against an older one. The Linux Standard Base has the formats. */
#include "agent/loader/unwind_tables.h"

enum { UNSIGNED_4_BYTES = 0x03, SIGNED_4_BYTES = 0x0B, FROM_INDEX = 0x30, SIZE_BITS = 0x07 };

/* `.eh_frame_hdr`, as linkers write it. */
struct index {
    uint8_t version, frames_encoding, count_encoding, rows_encoding;
    int32_t frames;
    uint32_t count;
    struct row {
        int32_t function, entry;
    } rows[];
};

/* If an entry has fields of 8 bytes, `size` is the upper half of `start`, 0 or -1, and so it covers nothing. */
struct entry {
    uint32_t length, common_part;
    int32_t start, size;
};

/* The base addresses of an `.eh_frame` entry's pointers. libgcc's ABI fixes the fields. */
struct bases {
    uintptr_t text, data, function;
};

struct search {
    uintptr_t address;
    const struct index *index;
};

static int take_index_if_holder(struct dl_phdr_info *object, size_t size, void *argument) {
    struct search *search = argument;
    (void)size;
    if (!object_holds(object, (void *)search->address))
        return false;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->index = (void *)(object->dlpi_addr + segment->p_vaddr);
    return true;
}

static const struct index *index_for(uintptr_t address) {
    struct found_object found;
    struct search search = {address, NULL};
    if (object_find)
        return object_find(address, &found) == 0 ? found.unwind_index : NULL;
    objects_walk(take_index_if_holder, &search);
    return search.index;
}

static bool has_rows(const struct index *index) {
    return index && index->version == 1 && (index->frames_encoding & SIZE_BITS) == UNSIGNED_4_BYTES &&
           index->count_encoding == UNSIGNED_4_BYTES && index->rows_encoding == (FROM_INDEX | SIGNED_4_BYTES) &&
           index->count;
}

const struct entry *_Unwind_Find_FDE(uintptr_t address, struct bases *bases) {
    const struct index *index = index_for(address);
    if (!has_rows(index))
        return NULL;
    intptr_t wanted = address - (uintptr_t)index;
    const struct row *row = index->rows;
    for (uint32_t left = index->count; left > 1; left -= left / 2)
        if (row[left / 2].function <= wanted)
            row += left / 2;
    const struct entry *entry = (void *)((uintptr_t)index + row->entry);
    if (wanted < row->function || wanted - row->function >= entry->size)
        return NULL;
    *bases = (struct bases){.function = (uintptr_t)index + row->function};
    return entry;
}

const uint32_t *unwind_tables_find(uintptr_t address) {
    return (const uint32_t *)_Unwind_Find_FDE(address, &(struct bases){0});
}
