/* Threads free each other's blocks, while the first forks. Then many short threads each leave a block. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 100000, PLACES = 512, SHORT_THREADS = 300, FORKS = 10 };

static void *places[PLACES];
static pthread_key_t key;

void *trade(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        free(__atomic_exchange_n(&places[round * 7 % PLACES], malloc(round % 2 ? 40 : 960), __ATOMIC_ACQ_REL));
    return unused;
}

void in_child(void) {
    for (int at = 0; at < PLACES; at++) {
        free(places[at]);
        places[at] = malloc(at % 2 ? 40 : 960);
    }
}

void at_thread_exit(void *block) {
    free(block);
    malloc(7);
}

void *brief(void *unused) {
    pthread_setspecific(key, malloc(100));
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++)
        pthread_create(&threads[at], NULL, trade, NULL);
    for (int at = 0; at < FORKS; at++) {
        if (!fork()) {
            in_child();
            _exit(0);
        }
        wait(NULL);
    }
    for (int at = 0; at < THREADS; at++)
        pthread_join(threads[at], NULL);
    for (int at = 0; at < PLACES; at++)
        free(places[at]);
    pthread_key_create(&key, at_thread_exit);
    for (int at = 0; at < SHORT_THREADS; at++) {
        pthread_create(threads, NULL, brief, NULL);
        pthread_join(*threads, NULL);
    }
}
