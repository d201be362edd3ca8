/* An allocator in the executable, which the C library has to use too. */
#include <stdio.h>
#include <string.h>

static _Alignas(16) char heap[1 << 20];
static size_t used;

void *malloc(size_t size) {
    return heap + __atomic_fetch_add(&used, (size + 15) & -16, __ATOMIC_RELAXED);
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *old, size_t size) {
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void *block) {
    (void)block;
}

int main(void) {
    char *copy = strdup("mine");
    printf("%s %d\n", copy, copy >= heap && copy < heap + sizeof heap);
}
