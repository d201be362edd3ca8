/* An executable or library that some job has mapped. Its addresses are those of its file, and it is not trusted. */
#pragma once

#include <elf.h>

#include "recorder/core/store.h"
#include "runtimes/native/common/cursor.h"

struct image {
    uint32_t code_id;
    int descriptor; /* -1 if the file that is mapped cannot be opened. */
    bool is_elf;
    bool is_c_library; /* Also set for the loader, the vDSO and the agent: what any interpreter calls for itself. */
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections;
    struct section section_names;
    struct frame_table *frames; /* Read when first needed. See frame_table.c. */
};

/* Where the job has the file mapped, for the case that its path leads elsewhere by now. */
struct file_origin {
    pid_t pid;
    uint32_t job;
    uint64_t start, end, inode;
    const char *path;
};

/* The images that one recorder has met. Each is read once, and has an entry in the recorder's store. */
struct image_cache {
    struct store *store;
    struct map images;
};

struct image *image_of(struct image_cache *cache, const struct file_origin *origin);
void images_forget(struct image_cache *cache);

/* The address of the byte of code at an offset in the file. */
uint64_t image_address(const struct image *image, uint64_t offset);
/* NULL if there is none. */
const Elf64_Shdr *image_section_header(const struct image *image, const char *name);
/* Both functions give an empty section if there is none. The caller frees `bytes`. */
struct section image_section(const struct image *image, const char *name);
struct section image_read(const struct image *image, uint64_t offset, uint64_t address, uint64_t size);
/* Looks each name up among the exported symbols. One that is not defined there gets zeros. */
void image_symbols(const struct image *image, const char *const names[], Elf64_Sym found[], size_t count);
