/* The session's storage, which all its jobs share. */
#include "agent/core/storage.h"

#include <sys/resource.h>

enum { PARTS_OF_ADDRESS_SPACE = 32 };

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
