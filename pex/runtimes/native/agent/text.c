/* The pages of executable code: writing to them, and giving back the private copies that writing makes. */
#include "runtimes/native/agent/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/calls/thread.h"
#include "agent/loader/objects.h"

/* The kernel's numbers, which older headers lack. */
enum { GET_MDWE = 66, DONTNEED_LOCKED = 24 };

bool code_set_writable(const struct dl_phdr_info *object, bool writable) {
    bool done = true;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X) {
            uintptr_t start = object->dlpi_addr + segment->p_vaddr;
            done &= KERNEL(mprotect, start & -PAGE, start % PAGE + segment->p_memsz,
                           PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
        }
    return done;
}

bool code_is_write_protected(void) {
    return KERNEL(prctl, GET_MDWE) > 0;
}

/* The kernel writes through this file as it does for a debugger's breakpoint: no page is ever writable and executable,
 * so the job stays as hardened as it was. */
static bool with_own_memory(file_user *use, void *argument) {
    return with_file("/proc/self/mem", O_WRONLY, use, argument) > 0;
}

static char *copy_of(const void *code, size_t size) {
    char *copy = thread_pages(size);
    return copy ? memcpy(copy, code, size) : NULL;
}

struct code {
    char *start;
    size_t size;
};

static bool replace_with_sealed(long memory, void *argument) {
    char *code = ((struct code *)argument)->start;
    size_t size = ((struct code *)argument)->size;
    char *copy = copy_of(code, size);
    bool done = copy &&
                KERNEL(mmap, code, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) >= 0 &&
                KERNEL(pwrite64, memory, copy, size, code) == (long)size;
    if (copy)
        KERNEL(munmap, copy, size);
    return done;
}

bool code_seal(char *code, size_t size) {
    return KERNEL(mprotect, code, size, PROT_READ | PROT_EXEC) == 0 ||
           with_own_memory(replace_with_sealed, &(struct code){code, size});
}

static bool write_run(long memory, const struct patch *first, const struct patch *last) {
    size_t size = last->address + last->size - first->address;
    char *copy = copy_of((void *)first->address, size);
    if (!copy)
        return false;
    for (const struct patch *patch = first; patch <= last; patch++)
        memcpy(copy + (patch->address - first->address), patch->bytes, patch->size);
    bool done = KERNEL(pwrite64, memory, copy, size, first->address) == (long)size;
    KERNEL(munmap, copy, size);
    return done;
}

struct patch_list {
    const struct patch *patches;
    size_t count;
};

static bool write_runs(long memory, void *argument) {
    const struct patch *patches = ((struct patch_list *)argument)->patches;
    size_t count = ((struct patch_list *)argument)->count;
    bool done = true;
    for (size_t first = 0, last = 0; done && first < count; first = ++last) {
        while (last + 1 < count && patches[last + 1].address - patches[last].address < PAGE)
            last++;
        done = write_run(memory, &patches[first], &patches[last]);
    }
    return done;
}

bool code_write_as_debugger(const struct patch *patches, size_t count) {
    return with_own_memory(write_runs, &(struct patch_list){patches, count});
}

void pages_discard(const void *start, size_t size) {
    if (!size || KERNEL(madvise, start, size, MADV_DONTNEED) != -EINVAL)
        return;
    /* Locked memory has to stay present, so it is read in again. */
    if (KERNEL(madvise, start, size, DONTNEED_LOCKED) == 0)
        for (size_t offset = 0; offset < size; offset += PAGE)
            (void)((const volatile char *)start)[offset];
}

/* One line of /proc/self/maps. */
struct mapping {
    char *start, *end;
    const char *permissions, *path;
    uint64_t offset, inode;
};

struct scratch {
    char pages[64 * PAGE];
    char lines[2 * PATH_MAX];
};

static size_t piece_at(const struct mapping *mapping, const char *at) {
    return clamp(mapping->end - at, 0, sizeof((struct scratch *)0)->pages);
}

/* A fork copies the page tables of a mapping that has ever had a private page, so a new mapping is better still. It
 * would not be locked, and only a locked one refuses the advice. */
static void renew(long file, const struct mapping *mapping) {
    size_t size = mapping->end - mapping->start;
    if (KERNEL(madvise, mapping->start, size, MADV_DONTNEED) == 0)
        KERNEL(mmap, mapping->start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, mapping->offset);
    else
        pages_discard(mapping->start, size);
}

static void drop_pages_that_equal(long file, const struct mapping *mapping, char *buffer) {
    char *run = mapping->start, *page = run;
    for (bool is_whole = true; is_whole && page < mapping->end;) {
        size_t wanted = piece_at(mapping, page);
        size_t size =
            clamp(KERNEL(pread64, file, buffer, wanted, mapping->offset + (page - mapping->start)), 0, wanted);
        is_whole = size == wanted;
        memset(buffer + size, 0, round_up(size, PAGE) - size);
        for (size_t offset = 0; offset < size; offset += PAGE, page += PAGE)
            if (memcmp(page, buffer + offset, PAGE)) {
                pages_discard(run, page - run);
                run = page + PAGE;
            }
    }
    if (run == mapping->start && page == mapping->end)
        renew(file, mapping);
    else
        pages_discard(run, page - run);
}

/* An upgrade has replaced the file, or the job may no longer read it. Only dropping a page shows what the file holds,
 * so one that somebody else has changed is then written back. */
static void drop_pages_on_trial(const struct mapping *mapping, char *buffer) {
    if (KERNEL(mprotect, mapping->start, mapping->end - mapping->start, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return;
    for (char *piece = mapping->start; piece < mapping->end; piece += piece_at(mapping, piece)) {
        size_t size = piece_at(mapping, piece);
        memcpy(buffer, piece, size);
        pages_discard(piece, size);
        for (size_t offset = 0; offset < size; offset += PAGE)
            if (memcmp(piece + offset, buffer + offset, PAGE))
                memcpy(piece + offset, buffer + offset, PAGE);
    }
    KERNEL(mprotect, mapping->start, mapping->end - mapping->start, PROT_READ | PROT_EXEC);
}

static long open_if_same(const char *path, uint64_t inode) {
    struct stat file = {0};
    bool is_same = kernel_stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_ino == inode;
    return is_same ? KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
}

/* A program may have moved its code to anonymous huge pages, which have no file to go back to. */
static void drop_copies_in(const struct mapping *mapping, char *buffer, bool is_frozen) {
    const struct module *module = module_at(mapping->start);
    if (!module || !module->has_copied_pages || !mapping->inode || strncmp(mapping->permissions, "r-xp", 4))
        return;
    long file = open_if_same(mapping->path, mapping->inode);
    if (file < 0)
        file = open_if_same("/proc/self/exe", mapping->inode);
    if (file >= 0) {
        drop_pages_that_equal(file, mapping, buffer);
        KERNEL(close, file);
    } else if (is_frozen && !strstr(mapping->path, "hugepage")) {
        drop_pages_on_trial(mapping, buffer);
    }
}

/* Takes the separator too. strtoul would read the locale and set errno. */
static uint64_t take_number(const char **text, unsigned base) {
    uint64_t number = 0;
    for (char digit; (digit = *(*text)++) >= '0' && digit != ':';)
        number = number * base + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

static struct mapping parse_mapping(const char *line) {
    struct mapping mapping;
    mapping.start = (char *)take_number(&line, 16);
    mapping.end = (char *)take_number(&line, 16);
    mapping.permissions = line;
    line += strlen("r-xp ");
    mapping.offset = take_number(&line, 16);
    line = strchr(line, ' ') + 1;
    mapping.inode = take_number(&line, 10);
    mapping.path = mapping.inode ? line + strspn(line, " ") : "";
    return mapping;
}

static void read_mappings(long maps, struct scratch *scratch, bool is_frozen) {
    char *lines = scratch->lines;
    for (long held = 0, got; (got = KERNEL(read, maps, lines + held, sizeof scratch->lines - held)) > 0;) {
        char *line = lines, *end = lines + held + got;
        for (char *next; (next = memchr(line, '\n', end - line)); line = next + 1) {
            *next = 0;
            struct mapping mapping = parse_mapping(line);
            drop_copies_in(&mapping, scratch->pages, is_frozen);
        }
        memmove(lines, line, held = end - line);
    }
}

static void drop_listed_copies(void *is_frozen) {
    struct scratch *scratch = kernel_pages(sizeof *scratch);
    if (!scratch)
        return;
    long maps = KERNEL(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps >= 0) {
        read_mappings(maps, scratch, *(bool *)is_frozen);
        KERNEL(close, maps);
    }
    KERNEL(munmap, scratch, sizeof *scratch);
}

/* This is called as the first step of a walk, because no object can be unmapped during one. Stopped threads notice no
 * descriptor. */
static int drop_all_copies(struct dl_phdr_info *object, size_t size, void *is_frozen) {
    (void)object, (void)size;
    *(bool *)is_frozen ? drop_listed_copies(is_frozen) : with_descriptors(drop_listed_copies, is_frozen);
    return 1;
}

void code_drop_copies(bool is_frozen) {
    const struct module *copied = modules;
    while (copied && !copied->has_copied_pages)
        copied = copied->next;
    if (copied)
        objects_walk(drop_all_copies, &is_frozen);
    for (struct module *module = modules; module; module = module->next)
        module->has_copied_pages = false;
}
