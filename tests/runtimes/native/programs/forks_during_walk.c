/* Forks while another thread is inside dl_iterate_phdr, so that the child's list of libraries is locked for good. The
 * child then takes orders: "open", or a number of calls. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counted.h"

static pthread_barrier_t meeting;

COUNTED int f(int x) {
    return x * 1000 + 1;
}

static int linger(struct dl_phdr_info *object, size_t size, void *unused) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return 1;
}

static void *walk(void *unused) {
    dl_iterate_phdr(linger, NULL);
    return NULL;
}

COUNTED int serve(void) {
    char line[64];
    setlinebuf(stdout);
    for (puts("ready"); fgets(line, sizeof line, stdin);) {
        int is_right = *line != 'o' || dlopen("libc.so.6", RTLD_NOW);
        for (int i = 0; i < atoi(line); i++)
            is_right &= f(i) == i * 1000 + 1;
        puts(is_right ? "done" : "wrong");
    }
    return 0;
}

int main(void) {
    pthread_t walker;
    int status;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&walker, NULL, walk, NULL);
    pthread_barrier_wait(&meeting);
    if (fork() == 0)
        _exit(serve());
    pthread_barrier_wait(&meeting);
    pthread_join(walker, NULL);
    wait(&status);
    return status != 0;
}
