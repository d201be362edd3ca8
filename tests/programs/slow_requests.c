/* Threads that run transactions, of which one stalls, and a batch that is made of transactions. */
#include <pthread.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile long sink;

APART void stalls(void) {
    nanosleep(&(struct timespec){0, 200000000}, NULL);
    sink++;
}

APART void transaction(int is_slow) {
    if (is_slow)
        stalls();
    sink++;
}

APART void batch(int count) {
    for (int turn = 0; turn < 20000; turn++)
        transaction(turn == count);
    sink++;
}

static void *work(void *count) {
    batch((long)count);
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, (void *)-1);
    work((void *)12345);
    return pthread_join(other, NULL);
}
