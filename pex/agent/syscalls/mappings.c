/* The loaded objects that system calls have come from. */
#include "agent/syscalls/mappings.h"

#include <stdlib.h>
#include <string.h>

#include "agent/loader/objects.h"
#include "agent/syscalls/slots.h"

enum { MOST_MAPPINGS = 4096, MAPS_BUFFER = 4 * PAGE };

static struct mapping *mappings;
static size_t mappings_used;

bool mappings_prepare(void) {
    return (mappings = slots_table(MOST_MAPPINGS * sizeof *mappings));
}

/* The loader's name for an object may be relative to a directory that the program has left. */
static uint32_t name_from_line(char *line) {
    for (int field = 0; line && field < 4; field++)
        line = strchr(line + 1, ' ');
    if (!line)
        return 0;
    struct mapping_slot mapping = {.inode = strtoull(line, &line, 10)};
    return slots_name(mapping, line + strspn(line, " "));
}

struct search {
    uintptr_t start;
    uint32_t slot;
};

static bool name_if_wanted(char *line, void *argument) {
    struct search *search = argument;
    bool is_wanted = strtoull(line, NULL, 16) == search->start;
    search->slot = is_wanted ? name_from_line(line) : 0;
    return is_wanted;
}

static uint32_t name_object(uintptr_t start) {
    char *buffer = kernel_pages(MAPS_BUFFER);
    if (!buffer)
        return 0;
    struct search search = {start, 0};
    kernel_read_lines("/proc/self/maps", buffer, MAPS_BUFFER, name_if_wanted, &search);
    KERNEL(munmap, buffer, MAPS_BUFFER);
    return search.slot;
}

const struct mapping *mapping_at(uintptr_t address) {
    struct found_object found;
    if (!object_find || object_find(address, &found) != 0)
        return NULL;
    for (const struct mapping *mapping = mappings;
         mapping < mappings + MOST_MAPPINGS && mapping < mappings + mappings_used; mapping++)
        if (__atomic_load_n(&mapping->start, __ATOMIC_ACQUIRE) == found.start)
            return mapping;
    bool is_agent = (uintptr_t)mapping_at - found.start < found.end - found.start;
    uint32_t slot = is_agent || mappings_used >= MOST_MAPPINGS ? 0 : name_object(found.start & -PAGE);
    size_t index = slot || is_agent ? __atomic_fetch_add(&mappings_used, 1, __ATOMIC_RELAXED) : MOST_MAPPINGS;
    if (index >= MOST_MAPPINGS)
        return NULL;
    mappings[index].bias = found.map->l_addr;
    mappings[index].slot = slot;
    __atomic_store_n(&mappings[index].start, found.start, __ATOMIC_RELEASE);
    return &mappings[index];
}

void mappings_forget(uintptr_t start) {
    for (struct mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS && mapping < mappings + mappings_used;
         mapping++)
        if (mapping->start == start)
            mapping->start = 0;
}
