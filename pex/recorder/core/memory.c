/* Reading a job's memory. */
#include "recorder/core/memory.h"

#include <unistd.h>

enum { CACHE_LINE = PAGE / 64 };

/* Only the sampler's thread has a cache. The counter reads a record after the job's memory has changed.
 */
static _Thread_local struct memory *own;

void memory_use(struct memory *memory) {
    own = memory;
    memory_look_at(-1);
}

void memory_look_at(int descriptor) {
    own->file = descriptor;
    own->look = &own->main_look;
    own->main_look.number++;
    own->side_look.number++;
}

void memory_look_aside(void) {
    own->look = &own->side_look;
    own->look->number++;
}

void memory_resume_aside(void) {
    own->look = &own->side_look;
}

void memory_look_back(void) {
    own->look = &own->main_look;
}

static struct page *page_of(const struct memory *memory, uint64_t address) {
    return &memory->look->pages[address / PAGE % COUNT_OF(memory->look->pages)];
}

static size_t part_in_page(uint64_t address, size_t size) {
    return size < PAGE - address % PAGE ? size : PAGE - address % PAGE;
}

/* One bit for each cache line of the page that these bytes touch. */
static uint64_t lines_of(uint64_t address, size_t size) {
    size_t first = address % PAGE / CACHE_LINE, last = (address % PAGE + size - 1) / CACHE_LINE;
    return (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
}

/* Has the look hold these bytes of one page, and gives its copy of the page. NULL if they cannot be read. */
static const char *load(const struct memory *memory, uint64_t address, size_t size) {
    struct page *page = page_of(memory, address);
    if (page->look != memory->look->number || page->address != (address & -PAGE)) {
        page->look = memory->look->number;
        page->address = address & -PAGE;
        page->lines = 0;
    }
    uint64_t missing = lines_of(address, size) & ~page->lines;
    if (!missing)
        return page->bytes;
    size_t from = __builtin_ctzll(missing) * CACHE_LINE, length = PAGE - __builtin_clzll(missing) * CACHE_LINE - from;
    if (memory->file < 0 || !page->address || address >= 1ull << 62 ||
        pread(memory->file, page->bytes + from, length, page->address + from) != (ssize_t)length)
        return NULL;
    page->lines |= missing;
    return page->bytes;
}

void memory_expect_page(uint64_t address) {
    if (own)
        load(own, address & -PAGE, PAGE);
}

bool memory_read(uint64_t address, void *buffer, size_t size) {
    if (!own)
        return false;
    for (size_t part; (part = part_in_page(address, size)); address += part, size -= part) {
        const char *page = load(own, address, part);
        if (!page)
            return false;
        buffer = mempcpy(buffer, page + address % PAGE, part);
    }
    return true;
}
