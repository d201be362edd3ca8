/* Starts threads in waves, with stacks that are not used again, and prints how many kB it has mapped after each wave.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { WAVES = 40, THREADS = 50, CALLS = 400, STACK = 64 << 10 };

static pthread_barrier_t all_started;

__attribute__((noinline)) void leaf(void) {
    __asm__ volatile("nop; nop; nop; nop; nop");
}

static void *work(void *unused) {
    for (int i = 0; i < CALLS / 100; i++)
        leaf();
    pthread_barrier_wait(&all_started);
    for (int i = CALLS / 100; i < CALLS; i++)
        leaf();
    return unused;
}

int main(void) {
    char *stacks =
        mmap(NULL, (size_t)WAVES * THREADS * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int wave = 0; wave < WAVES; wave++, stacks += THREADS * STACK) {
        pthread_t threads[THREADS];
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        for (int i = 0; i < THREADS; i++)
            if (pthread_attr_setstack(&attributes, stacks + i * STACK, STACK) ||
                pthread_create(&threads[i], &attributes, work, NULL))
                abort();
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        /* An ended thread's memory may be out of reach, or hold something else. */
        mmap(stacks, THREADS * STACK, wave % 2 ? PROT_NONE : PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        long pages = 0;
        FILE *sizes = fopen("/proc/self/statm", "r");
        if (fscanf(sizes, "%ld", &pages) == 1)
            printf("%ld\n", pages * 4);
        fclose(sizes);
    }
}
