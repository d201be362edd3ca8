/* Parsing /proc/self/maps and smaps: finding memory that was mapped unseen, and sorting the resident bytes by use. */
#include "agent/heap/resident/survey.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/files.h"
#include "agent/core/session.h"
#include "agent/heap/resident/census.h"
#include "agent/heap/resident/pages.h"
#include "agent/heap/resident/residency.h"
#include "agent/loader/objects.h"

enum { NOTABLE_CHANGE = 256 << 10, LARGEST_GUARD = 64 << 10, ARENA_HEAP_SIZE = 64 << 20, HUGE_RANGE = 1 << 30 };

enum backing { ANONYMOUS, PROGRAM_BREAK, MAIN_STACK, SHARED_MEMORY, MAPPED_FILE, OF_PEX };

struct mapping {
    uintptr_t start, end;
    enum backing backing;
    bool is_accessible, is_writable, is_executable, is_shared;
    bool is_agents; /* It has the flags that `kernel_map` gives. */
    int64_t resident, anonymous, lazily_freed;
};

struct reading {
    struct survey *survey; /* NULL in a quick one. */
    struct heap_books *books;
    struct mapping previous, present;
    int64_t unknown_bytes;
};

int mapping_calls_under_way;
static int64_t unknown_bytes; /* As the last full survey left them. */

/* A call that is counted later cannot have changed what has been read, and cannot end before the survey does. */
static bool ranges_are_current(void) {
    return !__atomic_load_n(&mapping_calls_under_way, __ATOMIC_SEQ_CST);
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static enum backing backing_of(const char *name, bool is_shared) {
    if (starts_with(name, session.site) || strstr(name, "/libpexagent.so") || strstr(name, "[perf_event]"))
        return OF_PEX;
    if (!*name || starts_with(name, "[anon:"))
        return ANONYMOUS;
    if (!strcmp(name, "[heap]"))
        return PROGRAM_BREAK;
    if (!strcmp(name, "[stack]"))
        return MAIN_STACK;
    bool is_memory = starts_with(name, "/dev/") || starts_with(name, "/SYSV") || starts_with(name, "/memfd:") ||
                     starts_with(name, "[anon_shmem:");
    return is_shared && is_memory ? SHARED_MEMORY : MAPPED_FILE;
}

/* Not strtoul, which needs the locale and may change errno. */
static uintptr_t take_number(const char **text, unsigned base) {
    uintptr_t number = 0;
    *text += strspn(*text, " -");
    for (char c; (c = **text) && ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'f')); ++*text)
        number = number * base + (c <= '9' ? c - '0' : c - 'a' + 10);
    return number;
}

static struct mapping parse_heading(const char *line) {
    struct mapping mapping = {.start = take_number(&line, 16)};
    mapping.end = take_number(&line, 16);
    const char *modes = ++line;
    for (int field = 0; field < 4; field++) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    mapping.is_accessible = !starts_with(modes, "---");
    mapping.is_writable = modes[1] == 'w';
    mapping.is_executable = modes[2] == 'x';
    mapping.is_shared = modes[3] == 's';
    mapping.backing = backing_of(line, mapping.is_shared);
    return mapping;
}

/* Drops the ranges between the addresses that were unmapped by a bare system call. */
static void drop_ranges(uintptr_t start, uintptr_t end) {
    const struct range *range = range_from(start);
    if (range && range->start < end && ranges_are_current())
        ranges_remove(start, end);
}

/* The end of the loaded object whose zeroed variables are at the address, or 0. */
static uintptr_t object_end(uintptr_t address) {
    struct found_object found;
    return object_find && !object_find(address, &found) ? round_up(found.end, PAGE) : 0;
}

/* Where the tally of an anonymous piece that is in no range goes. It may become a range. */
static int64_t *adopt(struct reading *reading, uintptr_t start, uintptr_t end) {
    const struct mapping *mapping = &reading->present, *below = &reading->previous;
    const struct survey *survey = reading->survey;
    struct heap_books *books = reading->books;
    bool adjoins = start == below->end;
    uintptr_t object = object_end(start);
    if (object || (!object_find && adjoins && mapping->backing == ANONYMOUS && below->backing >= MAPPED_FILE))
        return object && object == object_end((uintptr_t)&unknown_bytes) ? &books->own : &books->files;
    enum range_kind kind = survey->strangers;
    bool is_guarded = adjoins && !below->is_accessible && below->end - below->start <= LARGEST_GUARD;
    bool is_arena = start % ARENA_HEAP_SIZE == 0 && end - start <= ARENA_HEAP_SIZE;
    if (survey->is_first && is_guarded)
        kind = RANGE_STACK;
    else if (survey->is_first && (is_arena || mapping->backing == PROGRAM_BREAK))
        kind = RANGE_ALLOCATOR;
    /* The loader and the agent have a few small mappings of their own. */
    bool is_small = kind == RANGE_WATCHED && end - start < NOTABLE_CHANGE;
    if (kind == RANGE_OTHER || is_small || !ranges_are_current())
        return &books->unknown;
    ranges_add((struct range){.start = start, .end = end, .kind = kind, .is_discovered = true});
    reading->unknown_bytes -= end - start;
    return kind == RANGE_STACK ? &books->stacks : &books->heap;
}

/* A thread's arena in the C library grows by mprotect, into the rest of the addresses that it has reserved. */
static void adopt_rest_of_arena(const struct mapping *mapping) {
    const struct range *below = range_from(mapping->start - 1), *above = range_from(mapping->start);
    uintptr_t end = round_up(mapping->start, ARENA_HEAP_SIZE);
    if (below && below->end == mapping->start && below->kind == RANGE_ALLOCATOR && end > mapping->start &&
        end <= mapping->end && (!above || above->start >= end) && ranges_are_current())
        ranges_add((struct range){.start = mapping->start, .end = end, .kind = RANGE_ALLOCATOR, .is_discovered = true});
}

static void visit_anonymous(struct reading *reading) {
    const struct mapping *mapping = &reading->present;
    struct heap_books *books = reading->books;
    int64_t left = mapping->resident;
    for (uintptr_t start = mapping->start, end; start < mapping->end; start = end) {
        const struct range *range = range_from(start);
        bool is_known = range && range->start <= start;
        enum range_kind kind = is_known ? range->kind : RANGE_OTHER;
        end = clamp(!range ? mapping->end : is_known ? range->end : range->start, 0, mapping->end);
        bool is_stranger = !is_known && mapping->is_writable;
        if (is_stranger)
            end = clamp(object_end(start) ?: end, start + PAGE, end);
        reading->unknown_bytes += is_stranger ? end - start : 0;
        if (!books)
            continue;
        int64_t *tally = is_stranger           ? adopt(reading, start, end)
                         : kind == RANGE_STACK ? &books->stacks
                         : !is_known           ? &books->files
                                               : &books->heap;
        int64_t resident = end == mapping->end || !left ? left : clamp(resident_bytes_between(start, end), 0, left);
        *tally += resident;
        left -= resident;
        if ((range = range_from(start)) && range->start <= start && range->kind == RANGE_WATCHED)
            reading->survey->watched += resident;
        if (kind == RANGE_LARGE_BLOCK)
            books->untouched += clamp(end - start - resident, 0, INT64_MAX);
    }
}

static void tally_named(const struct mapping *mapping, struct survey *survey, struct heap_books *books) {
    const struct range *range = range_from(mapping->start);
    bool is_watched = range && range->start < mapping->end && range->kind == RANGE_WATCHED;
    /* The copied pages of a file's code are those that have hooks. */
    int64_t own = mapping->backing == OF_PEX ? mapping->resident : mapping->is_executable ? mapping->anonymous : 0;
    int64_t *tally = mapping->backing == MAIN_STACK      ? &books->stacks
                     : mapping->backing != SHARED_MEMORY ? &books->files
                     : is_watched                        ? &books->heap
                                                         : &books->shared;
    books->own += own;
    *tally += mapping->resident - own;
    survey->watched += tally == &books->heap ? mapping->resident - own : 0;
}

static void finish_mapping(struct reading *reading) {
    struct mapping *mapping = &reading->present;
    if (!mapping->end)
        return;
    drop_ranges(reading->previous.end, mapping->start);
    if (mapping->is_agents && mapping->backing == ANONYMOUS) {
        drop_ranges(mapping->start, mapping->end);
        reading->unknown_bytes += mapping->is_writable ? mapping->end - mapping->start : 0;
        reading->books->own += mapping->resident;
    } else if (mapping->backing <= PROGRAM_BREAK) {
        const struct range *range = range_from(mapping->start);
        /* A scan gives up on a long void, so each part of a huge reservation that comes into use is a range. */
        if (range && mapping->is_accessible && range->kind == RANGE_WATCHED && range->end - range->start > HUGE_RANGE)
            ranges_split(mapping->start);
        if (!mapping->is_accessible && mapping->start == reading->previous.end)
            adopt_rest_of_arena(mapping);
        visit_anonymous(reading);
        if (reading->survey && lazily_freed_pages && reading->survey->site)
            pages_revive(mapping->start, mapping->end, mapping->lazily_freed / PAGE, reading->survey->site);
    } else if (reading->books) {
        tally_named(mapping, reading->survey, reading->books);
    }
    if (reading->books)
        reading->books->resident += mapping->resident;
    reading->previous = *mapping;
}

static void take_size(const char *line, const char *label, int64_t *bytes) {
    if (*line == *label && starts_with(line, label))
        *bytes = take_number(&(const char *){line + strlen(label)}, 10) * 1024;
}

static bool visit_line(char *line, void *argument) {
    struct reading *reading = argument;
    struct mapping *mapping = &reading->present;
    if (*line < 'A' || *line > 'Z') {
        struct mapping next = parse_heading(line);
        /* A mapping that has merged with the last one since that was read is listed from its start again. */
        next.start = clamp(next.start, mapping->end, INT64_MAX);
        finish_mapping(reading);
        *mapping = next;
    } else if (starts_with(line, "VmFlags:")) {
        mapping->is_agents = strstr(line, " nr") && strstr(line, " rr");
    } else {
        take_size(line, "Rss:", &mapping->resident);
        take_size(line, "Anonymous:", &mapping->anonymous);
        take_size(line, "LazyFree:", &mapping->lazily_freed);
    }
    return false;
}

static bool read_mappings(const char *path, struct reading *reading) {
    char buffer[2 * PAGE]; /* A line has at most one path. */
    bool is_read = kernel_read_lines(path, buffer, sizeof buffer, visit_line, reading);
    finish_mapping(reading);
    return is_read && reading->previous.end;
}

bool survey_quickly(void) {
    struct reading reading = {0};
    return read_mappings("/proc/self/maps", &reading) && llabs(reading.unknown_bytes - unknown_bytes) >= NOTABLE_CHANGE;
}

bool survey_fully(struct survey *survey, struct heap_books *books) {
    struct reading reading = {.survey = survey, .books = books};
    bool is_read = read_mappings("/proc/self/smaps", &reading);
    unknown_bytes = ranges_are_current() ? reading.unknown_bytes : 0;
    size_t was_watched = watched_bytes;
    books->untouched += census_take();
    /* The census has given some of the bytes to the allocators. */
    if (watched_bytes != was_watched)
        survey->watched = -1;
    return is_read;
}

struct resident_size resident_size(void) {
    char text[128];
    const char *at = text;
    kernel_read_file("/proc/self/statm", text, sizeof text);
    take_number(&at, 10);
    int64_t all = take_number(&at, 10) * PAGE;
    return (struct resident_size){all, all - take_number(&at, 10) * PAGE};
}
