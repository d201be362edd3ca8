/* This job's data area. The file is sparse, so that it grows without a descriptor, and is mapped as far as it is used.
 */
#include "agent/core/area.h"

#include <fcntl.h>
#include <string.h>

#include "agent/core/journal.h"
#include "agent/core/text.h"

enum { FIRST_MAPPING = 16 * PAGE, LARGEST_STEP = 16 * PAGE, DIRECTORY_CHUNK = 1 };

/* A trace's events have 28 bits for a cell. */
static const uint64_t LARGEST_FILE = (uint64_t)CELL_SIZE << 28;

struct area_header *area;
struct view area_view;
uint64_t area_number;
static uint64_t file_size, own_limit; /* The second is what `ulimit -v` and `ulimit -f` leave for detail. */
static bool mapped, out_of_space;

bool area_is_mapped(void) {
    return mapped;
}

static bool map_file(long fd, void *unused) {
    (void)unused;
    KERNEL(fchmod, fd, 0600); /* Whatever the program's umask. */
    return KERNEL(ftruncate, fd, file_size) == 0 && view_open(&area_view, fd, FIRST_MAPPING);
}

static bool map_new_file(const char *name) {
    struct rlimit limit = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_FSIZE, &limit);
    file_size = (limit.rlim_cur < LARGEST_FILE ? limit.rlim_cur : LARGEST_FILE) & -PAGE;
    own_limit = file_size;
    long result = file_size ? session_with_file(name, O_RDWR | O_CREAT | O_EXCL, map_file, NULL) : -1;
    if (result < 0)
        session_report(!file_size ? TROUBLE_FILE_LIMIT : result == -ENOSPC ? TROUBLE_NO_SPACE : TROUBLE_NO_ACCESS);
    else if (!result)
        session_report(TROUBLE_NO_MEMORY);
    return result > 0 && storage_reserve(area_view.current.base, PAGE);
}

bool area_create(const char *runtime) {
    static LARGE struct area_header without_file;
    char name[64];
    char *end = append_text(append_number(name, session.job_pid, 10), "-");
    append_text(append_number(end, area_number = ticks(), 10), ".area");
    out_of_space = !map_new_file(name);
    if (out_of_space)
        view_close(&area_view);
    area = out_of_space ? &without_file : (struct area_header *)area_view.current.base;
    *area = (struct area_header){.pid = session.job_pid,
                                 .born = session.born,
                                 .site_uid = control.site_uid,
                                 .used = out_of_space ? PAGE : CHUNK_SIZE,
                                 .reserved = PAGE};
    memcpy(area->runtime, runtime, strnlen(runtime, sizeof area->runtime - 1));
    __atomic_store_n(&area->version, SITE_VERSION, __ATOMIC_RELEASE);
    journal_count_io_in(&area->io);
    mapped = true;
    return !out_of_space;
}

void area_count_own_cpu(int64_t ns) {
    if (ns > 0 && mapped && session_is_collecting())
        __atomic_add_fetch(&area->set_up_ns, ns, __ATOMIC_RELAXED);
}

void area_drop(void) {
    journal_count_io_in(NULL);
    if (mapped)
        view_close(&area_view);
    mapped = false;
}

void area_unmap(void) {
    if (!mapped)
        view_unmap(&area_view);
}

/* The bytes by which the area may grow now, or 0. */
static size_t next_step(enum urgency urgency) {
    size_t step = urgency == FOR_TOTALS ? PAGE : clamp(round_up(area->reserved / 16, PAGE), PAGE, LARGEST_STEP);
    size_t size = area->reserved + step;
    bool allowed =
        !out_of_space && size <= file_size && size <= own_limit / 100 * urgency && storage_allows(step, urgency);
    return allowed ? step : 0;
}

/* What is left of a page that was granted for the totals is not for detail. */
bool area_has_room(enum urgency urgency) {
    return area->used < area->reserved ? storage_allows(0, urgency) : next_step(urgency) != 0;
}

static bool grow(enum urgency urgency) {
    uint64_t address_limit = storage_address_limit();
    own_limit = address_limit < file_size ? address_limit : file_size;
    size_t step = next_step(urgency);
    if (!step)
        return false;
    if (!view_extend(&area_view, area->reserved + step)) {
        session_report(TROUBLE_NO_MEMORY);
        out_of_space = true;
        return false;
    }
    __atomic_store_n(&area, (struct area_header *)area_view.current.base, __ATOMIC_RELEASE);
    out_of_space = !storage_reserve((char *)area + area->reserved, step);
    if (!out_of_space)
        area->reserved += step;
    return !out_of_space;
}

bool area_next_is_adjacent(void) {
    return area->used % PAGE && area->used / CHUNK_SIZE % CHUNKS_IN_GROUP != DIRECTORY_CHUNK;
}

void *area_take(enum chunk_kind kind, enum urgency urgency) {
    if (area->used < area->reserved ? !area_has_room(urgency) : !grow(urgency)) {
        if (urgency == FOR_TOTALS && area->reserved == file_size)
            session_report(TROUBLE_FILE_LIMIT);
        return NULL;
    }
    size_t chunk = area->used / CHUNK_SIZE;
    chunk += chunk % CHUNKS_IN_GROUP == DIRECTORY_CHUNK; /* A directory is never the last chunk of a page. */
    uint8_t *directory = (uint8_t *)area + (chunk - chunk % CHUNKS_IN_GROUP + DIRECTORY_CHUNK) * CHUNK_SIZE;
    directory[chunk % CHUNKS_IN_GROUP] = kind;
    area->used = (chunk + 1) * CHUNK_SIZE;
    return (char *)area + chunk * CHUNK_SIZE;
}
