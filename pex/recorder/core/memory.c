/* Reading a job's memory. */
#include "recorder/core/memory.h"

#include <unistd.h>

struct page {
    uint64_t address, look;
    size_t from, to; /* The part that has been read. */
    char bytes[PAGE];
};

/* A look is one copy of each page that is wanted. It has a number, and a page with another number is out of date. */
static struct look {
    uint64_t number;
    struct page pages[64];
} main_look, side_look, *look = &main_look;
static int file = -1;

void memory_look_at(int descriptor) {
    file = descriptor;
    look = &main_look;
    look->number++;
    side_look.number++;
}

void memory_look_aside(void) {
    look = &side_look;
    look->number++;
}

void memory_resume_aside(void) {
    look = &side_look;
}

void memory_look_back(void) {
    look = &main_look;
}

static struct page *page_of(uint64_t address) {
    return &look->pages[address / PAGE % COUNT_OF(look->pages)];
}

static bool holds(const struct page *page, uint64_t address, size_t size) {
    size_t offset = address % PAGE;
    return page->look == look->number && page->address == address - offset && page->from <= offset &&
           offset + size <= page->to;
}

static bool load(struct page *page, uint64_t address, size_t size) {
    page->from = address % PAGE;
    page->to = page->from + size;
    page->address = address - page->from;
    bool is_read = file >= 0 && page->address && address < 1ull << 62 &&
                   pread(file, page->bytes + page->from, size, address) == (ssize_t)size;
    page->look = is_read ? look->number : 0;
    return is_read;
}

static size_t part_in_page(uint64_t address, size_t size) {
    return size < PAGE - address % PAGE ? size : PAGE - address % PAGE;
}

void memory_expect(uint64_t address, size_t size) {
    size = part_in_page(address, size);
    if (!holds(page_of(address), address, size))
        load(page_of(address), address, size);
}

bool memory_read(uint64_t address, void *buffer, size_t size) {
    while (size) {
        struct page *page = page_of(address);
        size_t part = part_in_page(address, size);
        if (!holds(page, address, part) && !load(page, address & -PAGE, PAGE))
            return false;
        buffer = mempcpy(buffer, page->bytes + address % PAGE, part);
        address += part;
        size -= part;
    }
    return true;
}
