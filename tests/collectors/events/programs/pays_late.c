/* A thread waits for a mutex until a line is read. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

void *pay(void *unused) {
    pthread_mutex_lock(&ledger);
    pthread_mutex_unlock(&ledger);
    return unused;
}

int main(void) {
    enum { CONTENDED = 2 };
    pthread_t thread;
    setbuf(stdout, NULL);
    pthread_mutex_lock(&ledger);
    pthread_create(&thread, NULL, pay, NULL);
    while (__atomic_load_n(&ledger.__data.__lock, __ATOMIC_RELAXED) != CONTENDED)
        usleep(1000);
    fputs("stuck\n", stdout);
    getchar();
    pthread_mutex_unlock(&ledger);
    pthread_join(thread, NULL);
    fputs("paid\n", stdout);
    getchar();
}
