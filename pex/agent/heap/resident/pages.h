/* The site that each resident page of the watched ranges is charged to. All of this needs the lock of resident.c. */
#pragma once

#include "agent/heap/resident/ranges.h"

/* A page's owner is a site, or one of these. */
#define PAGE_ABSENT 0u
#define PAGE_FROM_BEFORE UINT32_MAX        /* It was resident before the attach or the fork. */
#define PAGE_LAZILY_FREED (UINT32_MAX - 1) /* By MADV_FREE. It stays until it is written or the kernel needs it. */

/* The resident pages of the watched ranges, and how many of them are lazily freed. */
SHARED size_t watched_pages, lazily_freed_pages;

enum scan_depth {
    SCAN_NEARBY,  /* As the next, but only near the range's start and its resident pages. */
    SCAN_FOR_NEW, /* It passes over stretches that were wholly resident. */
    SCAN_THOROUGH,
};

/* Charges the range's newly resident pages between the addresses to `owner`, and credits those that have gone. False if
 * the kernel would not tell. */
bool pages_scan(const struct range *range, uintptr_t start, uintptr_t end, uint32_t owner, enum scan_depth depth);
/* Credits the resident pages, which become PAGE_ABSENT or PAGE_LAZILY_FREED. */
void pages_release(uintptr_t start, uintptr_t end, uint32_t state);
/* Only `still_free` of the lazily freed pages between the addresses are so now. Charges the others to the site. */
void pages_revive(uintptr_t start, uintptr_t end, size_t still_free, uint32_t site);
/* In a forked child: the resident pages become PAGE_FROM_BEFORE. */
void pages_disown(void);
/* Forgets all, and credits nothing. */
void pages_unmap(void);
