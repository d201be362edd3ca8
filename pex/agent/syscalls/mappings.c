/* The loaded objects that system calls have come from. */
#include "agent/syscalls/mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/loader/objects.h"
#include "agent/syscalls/slots.h"

enum { MOST_UNITS = 4096, MAPS_BUFFER = 4 * PAGE };

static struct unit *units;
static size_t units_used;

bool units_prepare(void) {
    return (units = slots_table(MOST_UNITS * sizeof *units));
}

/* The loader's name for an object may be relative to a directory that the program has left. */
static uint32_t name_from_line(char *line) {
    for (int field = 0; line && field < 4; field++)
        line = strchr(line + 1, ' ');
    if (!line)
        return 0;
    struct unit_slot unit = {.inode = strtoull(line, &line, 10)};
    return slots_name(unit, line + strspn(line, " "));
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

const struct unit *unit_at(uintptr_t address) {
    struct found_object found;
    if (!object_find || object_find(address, &found) != 0)
        return NULL;
    for (const struct unit *unit = units; unit < units + MOST_UNITS && unit < units + units_used; unit++)
        if (__atomic_load_n(&unit->start, __ATOMIC_ACQUIRE) == found.start)
            return unit;
    bool is_agent = (uintptr_t)unit_at - found.start < found.end - found.start;
    uint32_t slot = is_agent || units_used >= MOST_UNITS ? 0 : name_object(found.start & -PAGE);
    size_t index = slot || is_agent ? __atomic_fetch_add(&units_used, 1, __ATOMIC_RELAXED) : MOST_UNITS;
    if (index >= MOST_UNITS)
        return NULL;
    units[index].bias = found.map->l_addr;
    units[index].slot = slot;
    __atomic_store_n(&units[index].start, found.start, __ATOMIC_RELEASE);
    return &units[index];
}

void units_forget(uintptr_t start) {
    for (struct unit *unit = units; unit < units + MOST_UNITS && unit < units + units_used; unit++)
        if (unit->start == start)
            unit->start = 0;
}
