/* Reading a job's memory. */
#include "recorder/core/memory.h"

#include <unistd.h>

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

static bool holds(const struct memory *memory, const struct page *page, uint64_t address, size_t size) {
    size_t offset = address % PAGE;
    return page->look == memory->look->number && page->address == address - offset && page->from <= offset &&
           offset + size <= page->to;
}

static bool load(const struct memory *memory, struct page *page, uint64_t address, size_t size) {
    page->from = address % PAGE;
    page->to = page->from + size;
    page->address = address - page->from;
    bool is_read = memory->file >= 0 && page->address && address < 1ull << 62 &&
                   pread(memory->file, page->bytes + page->from, size, address) == (ssize_t)size;
    page->look = is_read ? memory->look->number : 0;
    return is_read;
}

static size_t part_in_page(uint64_t address, size_t size) {
    return size < PAGE - address % PAGE ? size : PAGE - address % PAGE;
}

void memory_expect(uint64_t address, size_t size) {
    const struct memory *memory = own;
    size = part_in_page(address, size);
    if (!holds(memory, page_of(memory, address), address, size))
        load(memory, page_of(memory, address), address, size);
}

bool memory_read(uint64_t address, void *buffer, size_t size) {
    const struct memory *memory = own;
    if (!memory)
        return false;
    while (size) {
        struct page *page = page_of(memory, address);
        size_t part = part_in_page(address, size);
        if (!holds(memory, page, address, part) && !load(memory, page, address & -PAGE, PAGE))
            return false;
        buffer = mempcpy(buffer, page->bytes + address % PAGE, part);
        address += part;
        size -= part;
    }
    return true;
}
