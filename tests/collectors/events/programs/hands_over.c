/* Threads pass blocks to each other, so that addresses keep changing hands. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4, TURNS = 2000 };

static void *shared;

static void *trade(void *unused) {
    for (int i = 0; i < TURNS; i++)
        free(__atomic_exchange_n(&shared, realloc(malloc(2000), 4000 + i), __ATOMIC_SEQ_CST));
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, trade, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
