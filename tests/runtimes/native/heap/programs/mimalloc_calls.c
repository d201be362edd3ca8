/* mimalloc's own functions and heaps. Only `leaks` and `deletes_heap` leave blocks. */
#include <mimalloc.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

void *volatile kept;

APART void tidies(void) {
    mi_free(kept = malloc(1));
    free(kept = mi_zalloc_small(10));
    mi_free_size(kept = mi_mallocn(4, 25), 100);
    mi_free_aligned(kept = mi_calloc_aligned(10, 100, 256), 256);
    kept = NULL;
}

APART void destroys_heap(mi_heap_t *heap) {
    for (int i = 0; i < 100; i++)
        kept = i % 2 ? mi_heap_malloc(heap, 40) : mi_heap_malloc_aligned(heap, 40, 512);
    kept = mi_heap_zalloc(heap, 1000000);
    mi_heap_destroy(heap);
    kept = NULL;
}

APART void deletes_heap(mi_heap_t *heap) {
    kept = mi_heap_calloc(heap, 3, 11);
    mi_heap_delete(heap);
    kept = NULL;
}

APART void leaks(void) {
    kept = mi_strdup("four");
    kept = mi_rezalloc(mi_malloc(7), 60);
    kept = mi_expand(kept, 62);
}

int main(void) {
    tidies();
    destroys_heap(mi_heap_new());
    deletes_heap(mi_heap_new());
    leaks();
}
