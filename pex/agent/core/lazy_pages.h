/* Tables that only some sessions need, and which would take address space in every job if they were static. */
#pragma once

#include <sys/mman.h>

#include "core/kernel.h"

/* Zeroed private pages that take memory only as they are used, or NULL. */
static inline void *lazy_pages(size_t size) {
    long address = KERNEL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return address < 0 ? NULL : (void *)address;
}
