/* A job's address space: which image each address of code belongs to. */
#pragma once

#include "runtimes/native/recorder/image.h"

struct mapping {
    uint64_t start, end, offset, inode;
    char *path;          /* NULL for code that belongs to no file. */
    struct image *image; /* Use `space_image`. */
    uint64_t bias;       /* An address less this is the file's. Known once the image is. */
};

struct space {
    struct unwinder *unwinder; /* See unwind.h. */
    pid_t pid;
    uint32_t job;
    struct mapping *mappings; /* In order, without overlaps. */
    size_t count;
    uint64_t read_ns; /* When /proc was last read. */
    uint32_t changes;
};

/* An address with no mapping. It may be of code that was mapped since /proc was last read. */
struct open_address {
    uint64_t address; /* 0 for none. */
    uint64_t read_ns; /* The space's, when it was met. */
};

/* Reads /proc/PID/maps. If the job has ended, what was known stays. */
void space_refresh(struct space *space);
/* Takes in code that was just mapped, in place of any that was there. */
void space_add(struct space *space, uint64_t start, uint64_t end, uint64_t offset, uint64_t inode, const char *path);
void space_clear(struct space *space);

/* NULL if there is no code at the address, as far as is known. The next change to the space frees the result. */
struct mapping *space_known(struct space *space, uint64_t address);
/* As `space_known`, but this reads the mappings again if the address is new. */
struct mapping *space_find(struct space *space, uint64_t address);
/* Whether there is now code at the address. It stays open until there is, or until /proc has been read again. */
bool space_resolve(struct space *space, struct open_address *open);
/* NULL for code that belongs to no file. */
struct image *space_image(const struct space *space, struct mapping *mapping);
