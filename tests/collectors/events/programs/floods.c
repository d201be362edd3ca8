/* Each of some threads makes three calls a round. Then it crashes, if there is a third argument. */
#include <pthread.h>
#include <stdlib.h>

static long rounds;

__attribute__((noipa)) long leaf(long x) {
    return x * 3 + 1;
}

__attribute__((noipa)) long middle(long x) {
    return leaf(x) + leaf(x + 1);
}

__attribute__((noipa)) void *flood(void *sum) {
    for (long round = 0; round < rounds; round++)
        sum = (char *)sum + middle(round) % 2;
    return sum;
}

__attribute__((noipa)) void crash(volatile int *nowhere) {
    *nowhere = 1;
}

int main(int count, char **arguments) {
    pthread_t threads[64];
    int others = atoi(arguments[2]) - 1;
    rounds = atol(arguments[1]);
    for (int i = 0; i < others; i++)
        pthread_create(&threads[i], NULL, flood, NULL);
    flood(NULL);
    for (int i = 0; i < others; i++)
        pthread_join(threads[i], NULL);
    if (count > 3)
        crash(NULL);
    return 0;
}
