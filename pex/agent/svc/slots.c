/* The file `calls`. The runner makes it, sparse but for its header. */
#include "svc/slots.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

struct calls_header *calls;
static size_t capacity;

bool slots_open(void) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, "calls");
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat file = {0};
    struct rlimit memory = {RLIM_INFINITY, 0};
    KERNEL(fstat, fd, &file);
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    /* Under `ulimit -v` the program keeps nearly all of its allowance. */
    size_t size = (size_t)file.st_size < memory.rlim_cur / 64 ? (size_t)file.st_size : memory.rlim_cur / 64;
    capacity = size / CALL_SLOT_SIZE;
    long address = capacity > FIRST_CALL_SLOT ? KERNEL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : -1;
    KERNEL(close, fd);
    if (address < 0)
        return false;
    KERNEL(madvise, address, size, MADV_DONTDUMP);
    calls = (void *)address;
    return true;
}

uint32_t slots_take(size_t count) {
    if (calls->slots_used + FIRST_CALL_SLOT >= capacity)
        return 0;
    uint64_t first = FIRST_CALL_SLOT + __atomic_fetch_add(&calls->slots_used, count, __ATOMIC_RELAXED);
    if (first < FIRST_CALL_SLOT || first + count > capacity)
        return 0;
    for (uint32_t slot = first; slot < first + count; slot++)
        if (!kernel_reserve((uint64_t *)slot_at(slot) + 1))
            return 0;
    return first;
}

uint32_t slots_name(struct unit_slot unit, const char *path) {
    unit.text_size = strlen(path) + 1;
    uint32_t slot = slots_take(round_up(sizeof unit + unit.text_size, CALL_SLOT_SIZE) / CALL_SLOT_SIZE);
    if (slot) {
        strcpy(mempcpy(slot_at(slot), &unit, sizeof unit), path);
        slot_publish(slot_at(slot), SLOT_OBJECT);
    }
    return slot;
}
