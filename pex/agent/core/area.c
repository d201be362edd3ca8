/* This job's data area. The file is sparse and mapped whole, so that it grows without a descriptor. */
#include "core/area.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "core/journal.h"

enum { LARGEST_STEP = 16 * PAGE };

/* The address space for each region, in percent of the storage limit. */
static const unsigned REGION_SHARES[REGION_COUNT] = {
    [THREADS] = 5, [NAMES] = 30, [PATHS] = FOR_PATHS, [DETAILS] = 30, [TALLIES] = 70};

struct area_header *area;
uint64_t area_number;
static size_t span; /* The addresses that we hold at `area`. The next area takes them over if it fits. */
static bool mapped, out_of_space;

bool area_is_mapped(void) {
    return mapped;
}

static bool reserve(char *start, size_t size) {
    for (char *page = start; page < start + size; page += PAGE)
        if (!kernel_reserve(page)) {
            session_report(TROUBLE_NO_SPACE);
            return false;
        }
    return true;
}

/* Under `ulimit -v` or `ulimit -f`, the program keeps nearly all of its allowance. */
static uint64_t affordable_storage(void) {
    struct rlimit memory = {RLIM_INFINITY, 0}, file = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    KERNEL(getrlimit, RLIMIT_FSIZE, &file);
    uint64_t storage = control.storage_limit;
    if (memory.rlim_cur / 64 < storage)
        storage = memory.rlim_cur / 64;
    return file.rlim_cur / 4 < storage ? file.rlim_cur / 4 : storage;
}

static bool map_new_file(const char *path, size_t size) {
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    KERNEL(fchmod, fd, 0600); /* Whatever the program's umask. */
    bool fits = size <= span;
    long address = KERNEL(ftruncate, fd, size);
    if (address == 0)
        address =
            KERNEL(mmap, fits ? area : NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fits ? MAP_FIXED : 0), fd, 0);
    KERNEL(close, fd);
    if (address < 0)
        return false;
    KERNEL(madvise, address, size, MADV_DONTDUMP); /* A core dump would fill in every hole. */
    if (!fits) {
        area = (struct area_header *)address;
        span = size;
    }
    mapped = true;
    return true;
}

bool area_create(const char *runtime) {
    struct area_header header = {.version = LAYOUT_VERSION, .pid = session.pid, .born = session.born};
    uint64_t storage = affordable_storage(), size = PAGE;
    for (int kind = 0; kind < REGION_COUNT; kind++) {
        header.regions[kind] =
            (struct region){.start = size, .size = round_up(storage * REGION_SHARES[kind] / 100, PAGE)};
        size += header.regions[kind].size;
    }
    memcpy(header.runtime, runtime, strnlen(runtime, sizeof header.runtime - 1));

    char name[64], path[SITE_PATH_SIZE + 64];
    snprintf(name, sizeof name, "%d-%lu.area", session.pid, area_number = ticks());
    session_path(path, name);
    if (!kernel_allows_file_size(size) || !map_new_file(path, size) || !reserve((char *)area, PAGE)) {
        area_drop();
        KERNEL(unlinkat, AT_FDCWD, path, 0);
        return false;
    }
    *area = header;
    out_of_space = false;
    journal_count_io_in(&area->io);
    return true;
}

void area_drop(void) {
    journal_count_io_in(NULL);
    if (mapped)
        KERNEL(mmap, area, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
               0);
    mapped = false;
}

/* The bytes to add to a region so that `size` more fit, or 0 if it may not grow so far. */
static size_t next_step(const struct region *region, size_t size, enum urgency urgency) {
    size_t needed = round_up(region->used + size - region->reserved, PAGE);
    size_t step = clamp(round_up(region->reserved / 8, PAGE), needed, needed + LARGEST_STEP);
    bool allowed = !out_of_space && region->reserved + step <= region->size &&
                   control.storage_used - control.storage_released + step <= control.storage_limit / 100 * urgency;
    return allowed ? step : 0;
}

bool area_has_room(enum region_kind kind, size_t size, enum urgency urgency) {
    const struct region *region = &area->regions[kind];
    return region->used + size <= region->reserved || next_step(region, size, urgency);
}

void *area_take(enum region_kind kind, size_t size, enum urgency urgency) {
    struct region *region = &area->regions[kind];
    char *start = (char *)area + region->start;
    if (region->used + size > region->reserved) {
        size_t step = next_step(region, size, urgency);
        if (!step)
            return NULL;
        if (!reserve(start + region->reserved, step)) {
            out_of_space = true;
            return NULL;
        }
        __atomic_add_fetch(&control.storage_used, step, __ATOMIC_RELAXED);
        region->reserved += step;
    }
    region->used += size;
    return start + region->used - size;
}
