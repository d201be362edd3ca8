// A library with an allocator of its own. Its `new` throws with no call of malloc.
#include <cstdlib>
#include <new>

enum { HEADER = 64 };

void *operator new(size_t size) {
    if (size > 1 << 30)
        throw std::bad_alloc();
    return (char *)malloc(size + HEADER) + HEADER;
}

void operator delete(void *block) noexcept {
    free((char *)block - HEADER);
}
