/* Opening the files that jobs have mapped, and reading their ELF headers. */
#include "runtimes/native/recorder/image.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "runtimes/native/recorder/frame_table.h"

enum { LARGEST_SECTION = 256 << 20 };

struct section image_read(const struct image *image, uint64_t offset, uint64_t address, uint64_t size) {
    if (!size || size > LARGEST_SECTION)
        return (struct section){0};
    uint8_t *bytes = allocate(size); /* A NUL follows the bytes, so that no string runs over. */
    if (pread(image->descriptor, bytes, size, offset) == (ssize_t)size)
        return (struct section){bytes, address, size};
    free(bytes);
    return (struct section){0};
}

static void read_headers(struct image *image) {
    Elf64_Ehdr *header = &image->header;
    image->is_elf = pread(image->descriptor, header, sizeof *header, 0) == sizeof *header &&
                    !memcmp(header->e_ident, ELFMAG "\2", SELFMAG + 1) && header->e_machine == ELF_MACHINE;
    if (image->is_elf) {
        image->segments = (void *)image_read(image, header->e_phoff, 0, header->e_phnum * sizeof(Elf64_Phdr)).bytes;
        image->sections = (void *)image_read(image, header->e_shoff, 0, header->e_shnum * sizeof(Elf64_Shdr)).bytes;
    }
    header->e_phnum *= image->segments != NULL;
    header->e_shnum *= image->sections != NULL;
    if (header->e_shstrndx < header->e_shnum) {
        const Elf64_Shdr *names = &image->sections[header->e_shstrndx];
        image->section_names = image_read(image, names->sh_offset, 0, names->sh_size);
    }
}

/* Returns a descriptor that only points to the file: a job could make its path lead to a device. */
static int find_file(const struct file_origin *origin, struct stat *file) {
    char paths[4][PATH_MAX + 64];
    snprintf(paths[0], sizeof *paths, "%s", origin->path);
    snprintf(paths[1], sizeof *paths, "/proc/%d/root%s", origin->pid, origin->path);
    snprintf(paths[2], sizeof *paths, "/proc/%d/exe", origin->pid);
    snprintf(paths[3], sizeof *paths, "/proc/%d/map_files/%lx-%lx", origin->pid, origin->start, origin->end);
    for (size_t way = 0; way < COUNT_OF(paths); way++) {
        int found = open(paths[way], O_PATH | O_CLOEXEC);
        /* An overlay file system can show another inode than the one that is mapped, but the last way cannot err. */
        bool is_sure = way == COUNT_OF(paths) - 1;
        if (found >= 0 && !fstat(found, file) && S_ISREG(file->st_mode) && (is_sure || file->st_ino == origin->inode))
            return found;
        close_file(&found);
    }
    *file = (struct stat){0};
    return -1;
}

/* The kernel's page of code is the same in every 64-bit process. */
static int copy_vdso(void) {
    const Elf64_Ehdr *vdso = (void *)getauxval(AT_SYSINFO_EHDR);
    int copy = vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (copy >= 0 && write(copy, vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr)) < 0)
        close_file(&copy);
    return copy;
}

static bool is_c_library(const char *name) {
    static const char *const STARTS[] = {"libc.so",    "libc-",    "libm.so", "libm-",      "ld-",
                                         "libpthread", "libdl.so", "[vdso]",  "libpexagent"};
    for (size_t at = 0; at < COUNT_OF(STARTS); at++)
        if (!strncmp(name, STARTS[at], strlen(STARTS[at])))
            return true;
    return false;
}

static uint64_t modified_ns(const struct stat *file) {
    return file->st_mtim.tv_sec * 1000000000ull + file->st_mtim.tv_nsec;
}

struct image *image_of(struct image_cache *cache, const struct file_origin *origin) {
    struct stat file = {0};
    bool is_vdso = !strcmp(origin->path, "[vdso]");
    int found = is_vdso ? -1 : find_file(origin, &file);
    uint64_t key = mix(mix(origin->inode, file.st_size), modified_ns(&file));
    for (const char *letter = origin->path; *letter; letter++)
        key = mix(key, *letter);
    struct image **known = (struct image **)map_at(&cache->images, key | 1), *image = *known;
    if (!image) {
        image = *known = allocate(sizeof *image);
        image->descriptor = is_vdso ? copy_vdso() : found < 0 ? -1 : open_file("/proc/self/fd/%d", found);
        image->is_c_library = is_c_library(basename(origin->path));
        fstat(image->descriptor, &file);
        read_headers(image);
        struct code_entry entry = {.kind = MAPPED_FILE,
                                   .descriptor = image->descriptor,
                                   .inode = file.st_ino,
                                   .file_size = file.st_size,
                                   .modified_ns = modified_ns(&file),
                                   .job = origin->job};
        image->code_id = store_code(cache->store, entry, origin->path, strlen(origin->path) + 1);
    }
    close_file(&found);
    return image;
}

static void release(void *value) {
    struct image *image = value;
    rules_forget(image->frames);
    close_file(&image->descriptor);
    free(image->segments);
    free(image->sections);
    free(image->section_names.bytes);
    free(image);
}

void images_forget(struct image_cache *cache) {
    map_clear(&cache->images, release);
}

uint64_t image_address(const struct image *image, uint64_t offset) {
    for (const Elf64_Phdr *part = image->segments; part < image->segments + image->header.e_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X && offset >= part->p_offset / PAGE * PAGE &&
            offset < part->p_offset + part->p_filesz)
            return part->p_vaddr - part->p_offset + offset;
    return offset;
}

const Elf64_Shdr *image_section_header(const struct image *image, const char *name) {
    const struct section *names = &image->section_names;
    for (const Elf64_Shdr *part = image->sections; part < image->sections + image->header.e_shnum; part++)
        if (part->sh_name < names->size && !strcmp((char *)names->bytes + part->sh_name, name))
            return part;
    return NULL;
}

struct section image_section(const struct image *image, const char *name) {
    const Elf64_Shdr *part = image_section_header(image, name);
    return part ? image_read(image, part->sh_offset, part->sh_addr, part->sh_size) : (struct section){0};
}

void image_symbols(const struct image *image, const char *const names[], Elf64_Sym found[], size_t count) {
    struct section table = image_section(image, ".dynsym"), text = image_section(image, ".dynstr");
    memset(found, 0, count * sizeof *found);
    for (size_t at = 0; at < table.size / sizeof(Elf64_Sym); at++) {
        const Elf64_Sym *symbol = (Elf64_Sym *)table.bytes + at;
        for (size_t wanted = 0; symbol->st_shndx && symbol->st_name < text.size && wanted < count; wanted++)
            if (!strcmp((char *)text.bytes + symbol->st_name, names[wanted]))
                found[wanted] = *symbol;
    }
    free(table.bytes);
    free(text.bytes);
}
