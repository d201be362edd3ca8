/* Threads that are under way for good: one often calls plugin.c, and the others meet no hook once they are in place. */
#include <pthread.h>
#include <unistd.h>

#include "counted.h"

void plugin_work(void);

COUNTED void spin(void) {
    for (touched = 0;;)
        touched++;
}

COUNTED __attribute__((cold)) void rarely(void) {
    while (touched != -1)
        sleep(1000);
}

COUNTED void *in_cold_part(void *unused) {
    if (!unused)
        rarely();
    touched++;
    return NULL;
}

COUNTED void descend(int depth) {
    depth ? descend(depth - 1) : (void)sleep(1000);
    STAY();
}

COUNTED void *deep(void *unused) {
    descend(1100);
    return NULL;
}

COUNTED void *spinner(void *unused) {
    spin();
    return NULL;
}

COUNTED void await_line(void) {
    getchar();
    STAY();
}

/* It meets hooks for each line, and none in between. */
COUNTED void *listener(void *unused) {
    for (;;) {
        puts("ready");
        fflush(stdout);
        await_line();
    }
}

int main(void) {
    pthread_t thread;
    void *(*const starts[])(void *) = {in_cold_part, deep, spinner, listener};
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, starts[i], NULL);
    for (;;) {
        for (int i = 0; i < 9000; i++)
            touched++;
        plugin_work();
    }
}
