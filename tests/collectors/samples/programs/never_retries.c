/* One thread computes while another calls poll and nanosleep, and takes any EINTR for a failure. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "spin.h"

static KEPT void *sleeps(void *failures) {
    for (int turn = 0; turn < 40; turn++) {
        *(int *)failures += poll(NULL, 0, 2) != 0;
        SPIN(1);
        *(int *)failures += nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL) != 0;
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    int failures = 0;
    pthread_create(&thread, NULL, sleeps, &failures);
    SPIN(150);
    pthread_join(thread, NULL);
    return printf("%d interrupted\n", failures) < 0;
}
