/* The loaded objects that system calls have come from. */
#include "agent/syscalls/mappings.h"

#include <fcntl.h>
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

static uint32_t search_maps(long fd, char *buffer, uintptr_t start) {
    size_t kept = 0;
    for (long size; (size = KERNEL(read, fd, buffer + kept, MAPS_BUFFER - kept)) > 0;) {
        char *line = buffer, *end = buffer + kept + size;
        for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = 0;
            if (strtoull(line, NULL, 16) == start)
                return name_from_line(line);
        }
        memmove(buffer, line, kept = end - line);
    }
    return 0;
}

static uint32_t name_object(uintptr_t start) {
    char *buffer = kernel_pages(MAPS_BUFFER);
    if (!buffer)
        return 0;
    long fd = KERNEL(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    uint32_t slot = fd >= 0 ? search_maps(fd, buffer, start) : 0;
    if (fd >= 0)
        KERNEL(close, fd);
    KERNEL(munmap, buffer, MAPS_BUFFER);
    return slot;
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
