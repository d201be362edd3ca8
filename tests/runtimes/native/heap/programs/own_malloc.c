/* A program with an allocator of its own. Its callers keep values in the registers that they see it leave alone. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

static _Alignas(16) char space[1 << 20];
static size_t used;
static void *spare;

APART void *malloc(size_t size) {
    char *block = space + used;
    used += (size + 31) & -16;
    return used <= sizeof space ? block : NULL;
}

APART void *calloc(size_t count, size_t size) {
    void *volatile block = malloc(count * size);
    return block;
}

APART void *realloc(void *old, size_t size) {
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

APART void free(void *block) {
    if (block)
        *(void **)block = spare, spare = block;
}

void *volatile kept;

APART double tidies(long a, long b, long c, double d) {
    for (int i = 0; i < 50; i++, a += b, b ^= c, c += i, d *= 1.01)
        free(kept = malloc(24));
    return a + b + c + d;
}

APART void leaks(void) {
    kept = calloc(3, 100);
    kept = strdup("by the library");
}

int main(int count, char **words) {
    printf("%f\n", tidies(count, 2, strlen(words[0]), 0.5));
    leaks();
}
