/* A job's address space. */
#include "runtimes/native/recorder/address_space.h"

#include <time.h>

#include "recorder/core/proc.h"
#include "runtimes/native/recorder/unwind.h"

/* Reading the list holds up the job's own mmap calls, and a bad stack would have it read for every sample. */
enum { SHORTEST_GAP_NS = MILLISECOND / 2, GAP_FOR_EACH_NS_OF_READING = 10 };

static size_t first_ending_after(const struct space *space, uint64_t address) {
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void space_add(struct space *space, uint64_t start, uint64_t end, uint64_t offset, uint64_t inode, const char *path) {
    size_t first = first_ending_after(space, start), last = first;
    const struct mapping *old = first < space->count ? &space->mappings[first] : NULL;
    if (old && old->start == start && old->end == end && old->offset == offset && old->inode == inode)
        return;
    for (; last < space->count && space->mappings[last].start < end; last++)
        free(space->mappings[last].path);
    if (last == first)
        space->mappings = resize(space->mappings, (space->count + 1) * sizeof *space->mappings);
    memmove(&space->mappings[first + 1], &space->mappings[last], (space->count - last) * sizeof *space->mappings);
    space->count += 1 - (last - first);
    space->mappings[first] = (struct mapping){.start = start, .end = end, .offset = offset, .inode = inode};
    if ((inode && *path == '/') || !strcmp(path, "[vdso]"))
        space->mappings[first].path = strcpy(allocate(strlen(path)), path);
    space->changes++;
}

static void add_if_code(const struct maps_line *line, void *space) {
    if (line->is_code)
        space_add(space, line->start, line->end, line->offset, line->inode, line->path);
}

void space_refresh(struct space *space) {
    uint64_t began = clock_ns(CLOCK_MONOTONIC);
    maps_visit(space->pid, add_if_code, space);
    space->read_ns = began + (clock_ns(CLOCK_MONOTONIC) - began) * GAP_FOR_EACH_NS_OF_READING;
}

void space_clear(struct space *space) {
    while (space->count)
        free(space->mappings[--space->count].path);
    free(space->mappings);
    *space = (struct space){
        .unwinder = space->unwinder, .pid = space->pid, .job = space->job, .changes = space->changes + 1};
}

struct mapping *space_known(struct space *space, uint64_t address) {
    size_t at = first_ending_after(space, address);
    return at < space->count && space->mappings[at].start <= address ? &space->mappings[at] : NULL;
}

struct mapping *space_find(struct space *space, uint64_t address) {
    if (!space_known(space, address) && clock_ns(CLOCK_MONOTONIC) > space->read_ns + SHORTEST_GAP_NS)
        space_refresh(space);
    return space_known(space, address);
}

bool space_resolve(struct space *space, struct open_address *open) {
    bool is_code = open->address && space_find(space, open->address);
    if (is_code || space->read_ns != open->read_ns)
        open->address = 0;
    return is_code;
}

struct image *space_image(const struct space *space, struct mapping *mapping) {
    if (!mapping->image && mapping->path) {
        mapping->image =
            image_of(&space->unwinder->cache, &(struct file_origin){space->pid, space->job, mapping->start,
                                                                    mapping->end, mapping->inode, mapping->path});
        mapping->bias = mapping->start - image_address(mapping->image, mapping->offset);
    }
    return mapping->image && (mapping->image->is_elf || mapping->image->descriptor < 0) ? mapping->image : NULL;
}
