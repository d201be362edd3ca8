/* Cancels a thread in sigtimedwait once told to. With -fexceptions its cleanup runs only if its stack can be unwound.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void clean_up(void *unused) {
    puts("cleaned up");
}

static void *wait_long(void *unused) {
    pthread_cleanup_push(clean_up, NULL);
    printf("%d\n", gettid());
    fflush(stdout);
    sigtimedwait(&(sigset_t){0}, NULL, &(struct timespec){1000, 0});
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_long, NULL);
    getchar();
    pthread_cancel(thread);
    return pthread_join(thread, NULL);
}
