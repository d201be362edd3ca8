/* Each of jemalloc's own functions, mixed with the standard ones. Only `leaks` and `grows` leave blocks. */
#include <jemalloc/jemalloc.h>
#include <stdio.h>

#define APART __attribute__((noinline))

void *volatile kept[20];

APART void tidies(void) {
    for (int i = 0; i < 20; i++)
        kept[i] = malloc(300);
    for (int i = 0; i < 20; i++)
        i % 2 ? sdallocx(kept[i], 300, 0) : dallocx(kept[i], 0);
    free(kept[0] = mallocx(50, MALLOCX_ALIGN(64)));
    kept[0] = NULL;
}

APART void leaks(void) {
    for (int i = 0; i < 7; i++)
        kept[i] = mallocx(1000, MALLOCX_ZERO);
}

APART void grows(void) {
    kept[0] = rallocx(mallocx(10, 0), 4000, 0);
    printf("%d %d\n", xallocx(kept[0], 4090, 0, 0) >= 4090, xallocx(kept[0], 1 << 20, 0, 0) >= 1 << 20);
}

APART void fails(void) {
    printf("%p %p\n", mallocx(1ul << 62, 0), rallocx(kept[0], 1ul << 62, 0));
}

int main(void) {
    puts("begins");
    tidies();
    leaks();
    grows();
    fails();
}
