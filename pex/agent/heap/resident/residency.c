/* Residency by mincore, which is quick and needs no descriptor, or else by /proc/self/pagemap. */
#include "agent/heap/resident/residency.h"

#include <fcntl.h>
#include <linux/prctl.h>

#include "agent/core/files.h"

#define PRESENT BIT(63)
#define OF_FILE BIT(61)
#define EXCLUSIVE BIT(56)

enum { ENTRIES = 1024 };

static enum { NOT_ASKED, ALLOWED, FILTERED } seccomp;

struct question {
    uintptr_t start;
    size_t pages;
    uint8_t *flags;
    uint64_t bits; /* A page must be present, and have one of these. */
};

static bool read_pagemap(long fd, void *argument) {
    const struct question *asked = argument;
    uint64_t entries[ENTRIES];
    for (size_t done = 0, count; (count = clamp(asked->pages - done, 0, ENTRIES)); done += count) {
        long size = count * sizeof *entries;
        if (KERNEL(pread64, fd, entries, size, (asked->start / PAGE + done) * sizeof *entries) != size)
            return false;
        for (size_t at = 0; at < count; at++)
            asked->flags[done + at] = entries[at] & PRESENT && entries[at] & asked->bits;
    }
    return true;
}

static bool ask_pagemap(struct question question) {
    return with_file("/proc/self/pagemap", O_RDONLY, read_pagemap, &question) > 0;
}

/* Many seccomp filters punish mincore, systemd's among them. */
bool residency_needs_descriptors(void) {
    if (seccomp == NOT_ASKED)
        seccomp = KERNEL(prctl, PR_GET_SECCOMP) > 0 ? FILTERED : ALLOWED;
    return seccomp == FILTERED;
}

bool residency_read(uintptr_t start, size_t pages, uint8_t *flags) {
    return residency_needs_descriptors() ? ask_pagemap((struct question){start, pages, flags, PRESENT})
                                         : KERNEL(mincore, start, pages * PAGE, flags) == 0;
}

void residency_read_written(uintptr_t start, size_t pages, uint8_t *flags) {
    if (!ask_pagemap((struct question){start, pages, flags, EXCLUSIVE | OF_FILE}))
        __builtin_memset(flags, 1, pages);
}

int64_t resident_bytes_between(uintptr_t start, uintptr_t end) {
    uint8_t flags[MOST_PAGES_ASKED];
    int64_t resident = 0;
    for (size_t count; (count = clamp((end - start) / PAGE, 0, MOST_PAGES_ASKED)); start += count * PAGE) {
        if (!residency_read(start, count, flags))
            break;
        for (size_t at = 0; at < count; at++)
            resident += flags[at] & 1;
    }
    return resident * PAGE;
}

void residency_close(void) {
    seccomp = NOT_ASKED;
}
