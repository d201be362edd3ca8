/* Writing a stopped job's patches, of which there may be hundreds of thousands. process/attach/freeze.py calls this. */
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "abi/requests.h"
#include "arch/code.h"

/* The patches are a job's, and may be anything. */
static size_t size_of(const struct patch *patch) {
    return clamp(patch->size, 0, sizeof patch->bytes);
}

static bool is_under_way(const struct patch *patch, const uint64_t *places, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (places[i] - patch->address - 1 < JUMP_SIZE - 1)
            return true;
    return false;
}

/* Writes a page at a time, and each patch whole: if we are killed in between, the job's code is sound. A patch that
 * has one of the threads' `places` inside it is copied to `left` instead. Returns their number, or -1 on failure. */
EXPORTED int pex_write_patches(int memory, const struct patch *patches, size_t count, const uint64_t *places,
                               size_t place_count, struct patch *left) {
    uint8_t code[PAGE + sizeof patches->bytes];
    int left_count = 0;
    for (const struct patch *patch = patches, *next = patches; patch < patches + count;) {
        uint64_t page = patch->address & -PAGE;
        ssize_t start = PAGE, end = 0;
        for (; next < patches + count && next->address - page < PAGE; next++) {
            ssize_t at = next->address - page, past = at + size_of(next);
            start = at < start ? at : start;
            end = past > end ? past : end;
        }
        if (pread(memory, code + start, end - start, page + start) != end - start)
            return -1;
        for (; patch < next; patch++)
            if (is_under_way(patch, places, place_count))
                left[left_count++] = *patch;
            else
                memcpy(code + (patch->address - page), patch->bytes, size_of(patch));
        if (pwrite(memory, code + start, end - start, page + start) != end - start)
            return -1;
    }
    return left_count;
}
