/* The session's storage, which all its jobs share. */
#include "agent/core/storage.h"

#include <sys/resource.h>

enum { PARTS_OF_ADDRESS_SPACE = 32, SMALLEST_CACHE = 256 << 10 };

bool storage_reserve(char *start, size_t size) {
    for (char *word = start; word < start + size; word += PAGE - (uintptr_t)word % PAGE)
        if (!kernel_reserve(word)) {
            session_report(TROUBLE_NO_SPACE);
            return false;
        }
    __atomic_add_fetch(&control.storage_used, size, __ATOMIC_RELAXED);
    return true;
}

uint64_t storage_address_limit(void) {
    struct rlimit memory = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    return memory.rlim_cur / PARTS_OF_ADDRESS_SPACE;
}

size_t storage_cache_size(size_t wanted) {
    uint64_t most = storage_address_limit() / 4;
    while (wanted > most && wanted > SMALLEST_CACHE)
        wanted /= 2;
    return wanted;
}
