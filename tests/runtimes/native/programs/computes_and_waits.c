/* One function computes for 0.2 s while it holds a lock, and another waits for that lock. */
#include <pthread.h>
#include <semaphore.h>

#include "counted.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t arrived;

COUNTED void computes(void) {
    burn(0.2);
}

COUNTED void *waits(void *unused) {
    sem_post(&arrived);
    pthread_mutex_lock(&lock);
    return NULL;
}

int main(void) {
    pthread_t thread;
    sem_init(&arrived, 0, 0);
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, waits, NULL);
    sem_wait(&arrived);
    computes();
    pthread_mutex_unlock(&lock);
    return pthread_join(thread, NULL);
}
