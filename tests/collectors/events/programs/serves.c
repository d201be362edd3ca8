/* For each line that it reads, it allocates under a lock and answers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void serve(void) {
    pthread_mutex_lock(&mutex);
    free(malloc(4321));
    pthread_mutex_unlock(&mutex);
}

int main(void) {
    while (puts("ready"), fflush(stdout), getchar() != EOF)
        serve();
}
