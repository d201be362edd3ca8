/* The agent's own memcpy and memset, which the compiler calls to copy and clear structures. The C library's use vector
 * registers, which a native hook must leave as it found them. */
#include "arch/cpu.h"

__attribute__((visibility("hidden"))) void *own_memcpy(void *to, const void *from, size_t size) __asm__("memcpy");
__attribute__((visibility("hidden"))) void *own_memset(void *to, int byte, size_t size) __asm__("memset");

void *own_memcpy(void *to, const void *from, size_t size) {
    cpu_copy(to, from, size);
    return to;
}

void *own_memset(void *to, int byte, size_t size) {
    void *position = to;
    __asm__ volatile("rep stosb" : "+D"(position), "+c"(size) : "a"(byte) : "memory");
    return to;
}
