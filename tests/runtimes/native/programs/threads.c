/* Four threads on the smallest of stacks each call leaf 10,000 times. They name themselves worker-0 to worker-3. */
#include <limits.h>
#include <pthread.h>

#include "counted.h"

LEAF(leaf)

COUNTED void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < 10000; i++)
        leaf();
    return NULL;
}

int main(void) {
    char *names[] = {"worker-0", "worker-1", "worker-2", "worker-3"};
    pthread_t threads[4];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], &small, worker, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
