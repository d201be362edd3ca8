/* A radix table from a page's address to its owner. It takes 4 bytes for each page near one that has been resident. */
#include "agent/heap/resident/pages.h"

#include <string.h>

#include "agent/core/kernel.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/residency.h"

enum { CHUNK_PAGES = 512, REGION_CHUNKS = 512, DIRECTORY_REGIONS = 512, DIRECTORIES = 512 };
#define CHUNK_BYTES ((uintptr_t)CHUNK_PAGES * PAGE)
#define REGION_BYTES (CHUNK_BYTES * REGION_CHUNKS)
#define DIRECTORY_BYTES (REGION_BYTES * DIRECTORY_REGIONS)

/* After this much with nothing resident, a scan skips to the next pages that it knows of. Some programs reserve
 * terabytes. */
#define LONGEST_VOID (16ull << 30)
#define NEARBY (8ull << 20)
/* Fewer new pages than this, in a chunk, are taken to have been written. */
enum { FEWEST_VERIFIED = 64 };
/* The kernel counts lazily freed pages in batches, so its count can be this much too low. */
enum { LAZY_COUNT_ERROR = 128 };

struct region {
    struct {
        uint16_t resident;
        uint16_t generation; /* The owners of another are an ancestor's. */
    } chunks[REGION_CHUNKS];
    uint32_t owners[REGION_CHUNKS * CHUNK_PAGES];
};

size_t watched_pages, lazily_freed_pages;
static struct region ***directories;
static uint16_t generation;

static void *follow(void *slot, size_t size, bool may_create) {
    return *(void **)slot ?: may_create ? *(void **)slot = lazy_pages(size) : NULL;
}

static struct region *region_at(uintptr_t address, bool may_create) {
    if (address / DIRECTORY_BYTES >= DIRECTORIES || !follow(&directories, DIRECTORIES * sizeof(void *), may_create))
        return NULL;
    struct region **regions =
        follow(&directories[address / DIRECTORY_BYTES], DIRECTORY_REGIONS * sizeof(void *), may_create);
    return regions ? follow(&regions[address / REGION_BYTES % DIRECTORY_REGIONS], sizeof **regions, may_create) : NULL;
}

static size_t chunk_of(uintptr_t address) {
    return address / CHUNK_BYTES % REGION_CHUNKS;
}

static unsigned resident_in_chunk(uintptr_t address) {
    const struct region *region = region_at(address, false);
    return region ? region->chunks[chunk_of(address)].resident : 0;
}

static uintptr_t chunk_end(uintptr_t address, uintptr_t limit) {
    return clamp(round_up(address + 1, CHUNK_BYTES), 0, limit);
}

/* The owners from this address to the end of its chunk. */
static uint32_t *owners_at(struct region *region, uintptr_t address) {
    size_t chunk = chunk_of(address);
    uint32_t *owners = region->owners + chunk * CHUNK_PAGES;
    if (region->chunks[chunk].generation != generation && region->chunks[chunk].resident)
        for (size_t at = 0; at < CHUNK_PAGES; at++)
            owners[at] = owners[at] ? PAGE_FROM_BEFORE : PAGE_ABSENT;
    region->chunks[chunk].generation = generation;
    return owners + address / PAGE % CHUNK_PAGES;
}

/* Neighbouring pages mostly have one owner, so the ledger is told of them together. */
static struct run {
    uint32_t owner;
    int64_t pages;
} credit, charge;

static void book(struct run *run) {
    if (run->owner == PAGE_LAZILY_FREED)
        lazily_freed_pages += run->pages;
    else if (run->pages && run->owner != PAGE_ABSENT && run->owner != PAGE_FROM_BEFORE)
        ledger_charge(run->owner, run->pages * PAGE);
    run->pages = 0;
}

static void book_runs(void) {
    book(&credit);
    book(&charge);
}

static void set_owner(struct region *region, uintptr_t address, uint32_t *slot, uint32_t owner) {
    if (*slot != credit.owner)
        book(&credit);
    if (owner != charge.owner && owner != PAGE_ABSENT)
        book_runs();
    credit = (struct run){*slot, credit.pages - 1};
    if (owner != PAGE_ABSENT)
        charge = (struct run){owner, charge.pages + 1};
    int change = (owner != PAGE_ABSENT) - (*slot != PAGE_ABSENT);
    region->chunks[chunk_of(address)].resident += change;
    watched_pages += change;
    *slot = owner;
}

static bool is_all_zero(const uint8_t *flags, size_t count) {
    return !*flags && !memcmp(flags, flags + 1, count - 1);
}

/* The kernel's answer for several chunks. */
struct answer {
    uintptr_t start, end;
    enum { ALL_WRITTEN, NOT_VERIFIED, VERIFIED } state;
    uint8_t resident[MOST_PAGES_ASKED], written[MOST_PAGES_ASKED];
};

/* Brings a part of one chunk in line with the answer. Returns whether any page is resident. */
static bool update_chunk(struct answer *answer, uintptr_t start, uintptr_t end, uint32_t owner) {
    size_t first = (start - answer->start) / PAGE, count = (end - start) / PAGE, fresh = 0;
    uint8_t *flags = answer->resident + first;
    bool is_empty = is_all_zero(flags, count);
    struct region *region = is_empty && !resident_in_chunk(start) ? NULL : region_at(start, true);
    if (!region)
        return false;
    uint32_t *owners = owners_at(region, start);
    for (size_t at = 0; at < count; at++) {
        if (!(flags[at] & 1) && owners[at])
            set_owner(region, start, &owners[at], PAGE_ABSENT);
        fresh += flags[at] = flags[at] & 1 && !owners[at];
    }
    if (fresh >= FEWEST_VERIFIED && answer->state == NOT_VERIFIED) {
        residency_read_written(start, (answer->end - start) / PAGE, answer->written + first);
        answer->state = VERIFIED;
    }
    for (size_t at = 0; fresh && at < count; at++)
        if (flags[at] && (answer->state != VERIFIED || answer->written[first + at]))
            set_owner(region, start, &owners[at], owner);
    return !is_empty;
}

static uintptr_t next_resident_chunk(uintptr_t start, uintptr_t end) {
    while (start < end && !resident_in_chunk(start))
        start = region_at(start, false) ? chunk_end(start, end) : round_up(start + 1, REGION_BYTES);
    return start;
}

bool pages_scan(const struct range *range, uintptr_t start, uintptr_t end, uint32_t owner, enum scan_depth depth) {
    struct answer answer;
    bool is_known = true;
    for (uintptr_t last_resident = start; is_known && start < end;) {
        if (start - last_resident >= (depth == SCAN_NEARBY ? NEARBY : LONGEST_VOID)) {
            last_resident = start = next_resident_chunk(start, end);
            continue;
        }
        if (depth != SCAN_THOROUGH && resident_in_chunk(start) == CHUNK_PAGES) {
            last_resident = start = chunk_end(start, end);
            continue;
        }
        answer.start = start;
        answer.end = clamp((start & -CHUNK_BYTES) + MOST_PAGES_ASKED * PAGE, 0, end);
        answer.state = range->is_shared || owner == PAGE_FROM_BEFORE ? ALL_WRITTEN : NOT_VERIFIED;
        is_known = residency_read(start, (answer.end - start) / PAGE, answer.resident);
        for (; is_known && start < answer.end; start = chunk_end(start, end))
            if (update_chunk(&answer, start, chunk_end(start, end), owner))
                last_resident = chunk_end(start, end);
    }
    book_runs();
    return is_known;
}

/* Counts the resident pages, or only the lazily freed ones, and gives the first `most` of them a new owner. */
static size_t reassign(uintptr_t start, uintptr_t end, bool only_lazy, uint32_t owner, size_t most) {
    size_t found = 0;
    while ((start = next_resident_chunk(start, end)) < end) {
        struct region *region = region_at(start, false);
        uint32_t *slot = owners_at(region, start);
        for (uintptr_t next = chunk_end(start, end); start < next; start += PAGE, slot++)
            if ((only_lazy ? *slot == PAGE_LAZILY_FREED : *slot != PAGE_ABSENT) && found++ < most)
                set_owner(region, start, slot, owner);
    }
    book_runs();
    return found;
}

void pages_release(uintptr_t start, uintptr_t end, uint32_t state) {
    reassign(start, end, false, state, SIZE_MAX);
}

void pages_revive(uintptr_t start, uintptr_t end, size_t still_free, uint32_t site) {
    size_t believed = reassign(start, end, true, site, 0);
    if (believed > still_free + LAZY_COUNT_ERROR)
        reassign(start, end, true, site, believed - still_free);
}

void pages_disown(void) {
    generation++;
    lazily_freed_pages = 0;
}

void pages_unmap(void) {
    for (size_t directory = 0; directories && directory < DIRECTORIES; directory++) {
        struct region **regions = directories[directory];
        for (size_t at = 0; regions && at < DIRECTORY_REGIONS; at++)
            if (regions[at])
                KERNEL(munmap, regions[at], sizeof **regions);
        if (regions)
            KERNEL(munmap, regions, DIRECTORY_REGIONS * sizeof(void *));
    }
    if (directories)
        KERNEL(munmap, directories, DIRECTORIES * sizeof(void *));
    directories = NULL;
    credit.pages = charge.pages = watched_pages = lazily_freed_pages = 0;
}
