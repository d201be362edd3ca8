/* The compiler copies and clears structures by calling these. The C library's use vector registers, which a native hook
 * must leave as it found them, so the agent has its own. */
#include "agent/core/agent.h"

__attribute__((visibility("hidden"))) void *own_memcpy(void *to, const void *from, size_t size) __asm__("memcpy");
__attribute__((visibility("hidden"))) void *own_memset(void *to, int byte, size_t size) __asm__("memset");

void *own_memcpy(void *to, const void *from, size_t size) {
    void *position = to;
    __asm__ volatile("rep movsb" : "+D"(position), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *own_memset(void *to, int byte, size_t size) {
    void *position = to;
    __asm__ volatile("rep stosb" : "+D"(position), "+c"(size) : "a"(byte) : "memory");
    return to;
}
