/* Threads that share nothing allocate and map memory, for ThreadSanitizer to find no fault with. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { THREADS = 4, ROUNDS = 20, SIZE = 300000 };

__attribute__((noinline)) void allocates(void) {
    char *volatile block = malloc(SIZE);
    memset(block, 1, SIZE);
}

static void *work(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(pages, 1, SIZE);
        allocates();
        munmap(pages, SIZE);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++)
        pthread_create(&threads[at], NULL, work, NULL);
    for (int at = 0; at < THREADS; at++)
        pthread_join(threads[at], NULL);
}
