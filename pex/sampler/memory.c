/* Reading a job's memory. */
#include "memory.h"

#include <unistd.h>

static struct page {
    uint64_t address, look;
    char bytes[PAGE];
} pages[64];
static uint64_t look;
static int file = -1;

void memory_look_at(int descriptor) {
    file = descriptor;
    look++;
}

static const char *page_at(uint64_t address) {
    struct page *page = &pages[address / PAGE % COUNT_OF(pages)];
    if (page->look != look || page->address != address) {
        bool is_read = file >= 0 && address && address < 1ull << 62 && pread(file, page->bytes, PAGE, address) == PAGE;
        page->address = address;
        page->look = is_read ? look : 0;
    }
    return page->look ? page->bytes : NULL;
}

bool memory_read(uint64_t address, void *buffer, size_t size) {
    while (size) {
        size_t offset = address % PAGE, part = size < PAGE - offset ? size : PAGE - offset;
        const char *page = page_at(address - offset);
        if (!page)
            return false;
        buffer = mempcpy(buffer, page + offset, part);
        address += part;
        size -= part;
    }
    return true;
}
