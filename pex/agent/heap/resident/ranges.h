/* The job's address ranges, and what each is for. The kernel merges neighbouring mappings, so its list cannot tell.
 * All of this needs the lock of resident.c. */
#pragma once

#include "agent/core/agent.h"

enum range_kind {
    RANGE_WATCHED,     /* No allocator reports its blocks, so its pages are charged as they become resident. */
    RANGE_ALLOCATOR,   /* An allocator's, whose blocks are in the ledger. */
    RANGE_LARGE_BLOCK, /* One such block, to which the C library has given a mapping of its own. */
    RANGE_STACK,
    RANGE_OTHER, /* A file, or shared memory that the job has inherited. */
};

struct range {
    uintptr_t start, end;  /* Whole pages. */
    uintptr_t counted_end; /* The bytes below this count as still mapped in `mapping_site`. */
    uint32_t mapping_site;
    uint32_t package; /* Of the code that made it: see `package_at`. */
    uint32_t site;    /* Where it was made, or 0. */
    uint8_t kind;
    bool is_shared;
    bool is_discovered; /* It was found in the kernel's list, and may vanish unseen too. */
    bool has_blocks;    /* It is watched, but a census has just found blocks in it. */
};

/* In descending order, as the kernel hands out addresses. A change moves them. */
SHARED struct range *ranges;
SHARED size_t range_count;
SHARED size_t watched_bytes;

#define FOR_EACH_RANGE(each) for (struct range *each = ranges; each < ranges + range_count; each++)

/* The lowest range that ends above the address, or NULL. */
struct range *range_from(uintptr_t address);
/* Removes what lies between the addresses, and credits its pages and its mapped bytes. */
void ranges_remove(uintptr_t start, uintptr_t end);
/* Puts the range in place of what was there. */
void ranges_add(struct range range);
/* Credits a watched range's pages, and gives it another kind. */
void range_stop_watching(struct range *range, enum range_kind kind);
/* Makes a range begin at the address, if one lies across it. */
void ranges_split(uintptr_t address);
/* Forgets all, and credits nothing. */
void ranges_unmap(void);
