/* Prints how deep each of several operations takes a thread's stack. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 128 * 1024, PAINT = 0xA5 };

static void *reads(void *unused) {
    static char byte;
    int fd = open("/proc/self/exe", O_RDONLY);
    if (read(fd, &byte, 1) != 1 || close(fd))
        abort();
    return unused;
}

static void *locks(void *unused) {
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    munlockall();
    return unused;
}

static void *forks(void *unused) {
    if (!fork())
        _exit(0);
    wait(NULL);
    return unused;
}

static void *spawns(void *unused) {
    if (posix_spawnp(NULL, "true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}))
        abort();
    wait(NULL);
    return unused;
}

static void measure(const char *name, void *(*work)(void *)) {
    unsigned char *stack = memset(malloc(SIZE), PAINT, SIZE);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, SIZE);
    pthread_create(&thread, &attributes, work, NULL);
    pthread_join(thread, NULL);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%s %zu\n", name, SIZE - untouched);
}

int main(void) {
    measure("reads", reads);
    measure("forks", forks);
    measure("spawns", spawns);
    measure("locks", locks);
}
