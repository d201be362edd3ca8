/* Ends threads from deep inside, by pthread_exit and by cancellation. */
#include <pthread.h>
#include <unistd.h>

#include "counted.h"

LEAF(later)

COUNTED void clean_up(void *name) {
    puts(name);
    STAY();
}

COUNTED void inner(void *waits) {
    while (waits)
        pause();
    pthread_exit("exited");
}

COUNTED void outer(void *waits) {
    pthread_cleanup_push(clean_up, "cleaned");
    inner(waits);
    pthread_cleanup_pop(0);
}

COUNTED void *worker(void *waits) {
    outer(waits);
    return "returned";
}

int main(void) {
    for (int round = 0; round < 6; round++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, worker, round % 2 ? &thread : NULL);
        if (round % 2)
            pthread_cancel(thread);
        pthread_join(thread, &result);
        puts(result == PTHREAD_CANCELED ? "cancelled" : result);
        later();
    }
    return 0;
}
