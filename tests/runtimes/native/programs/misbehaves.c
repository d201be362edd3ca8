/* Makes the mistake that its argument names, some calls deep, for a sanitizer to report. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "counted.h"

void *volatile kept;
volatile int number = INT_MAX, size = 8;
int shared;

const char *__lsan_default_suppressions(void) {
    return "leak:known_cache\n";
}

COUNTED void known_cache(void) {
    for (int i = 0; i < 10; i++)
        kept = malloc(1000);
    kept = NULL;
}

COUNTED void leak(void) {
    for (int i = 0; i < 10; i++)
        kept = calloc(1, 77);
    kept = NULL;
}

COUNTED char *obtain(void) {
    kept = malloc(size);
    return kept;
}

COUNTED void discard(char *block) {
    free(block);
    STAY();
}

COUNTED void use_after_free(void) {
    char *block = obtain();
    discard(block);
    touched = block[1];
}

COUNTED void overrun(void) {
    memset(obtain(), 0, 2 * size);
    STAY();
}

COUNTED void wild(void) {
    touched = size;
    touched = *(volatile int *)kept;
}

COUNTED void overflow(void) {
    number += size;
}

COUNTED void store(void) {
    shared++;
}

COUNTED void *racer(void *done) {
    store();
    __atomic_store_n((int *)done, 1, __ATOMIC_RELAXED);
    return NULL;
}

COUNTED void race(void) {
    static int done;
    pthread_t thread;
    pthread_create(&thread, NULL, racer, &done);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
        usleep(1000);
    usleep(20000);
    store();
    pthread_join(thread, NULL);
}

/* Each gives a function of the C library too small a block. */
#define SHORT(name, call)                                                                                              \
    COUNTED void short_##name(void) {                                                                                  \
        if (!fork())                                                                                                   \
            _exit(0);                                                                                                  \
        kept = malloc(2);                                                                                              \
        call;                                                                                                          \
        STAY();                                                                                                        \
    }

SHORT(wait, wait(kept))
SHORT(waitpid, waitpid(-1, kept, 0))
SHORT(wait3, wait3(kept, 0, NULL))
SHORT(wait4, wait4(-1, kept, 0, NULL))
SHORT(waitid, waitid(P_ALL, 0, kept, WEXITED))
SHORT(spawn, posix_spawn(kept, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL))
SHORT(fopen, fopen(memset(kept, 'x', 2), "r"))
SHORT(send, int ends[2]; socketpair(AF_UNIX, SOCK_STREAM, 0, ends); send(*ends, kept, size, 0))

COUNTED void reap(void) {
    pid_t child;
    posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", "kill -9 $$", NULL}, (char *[]){NULL});
    wait(NULL);
    STAY();
}

COUNTED void lock_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
    STAY();
}

COUNTED void inversion(void) {
    static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
    lock_both(&one, &other);
    dlopen("libm.so.6", RTLD_NOW);
    lock_both(&other, &one);
    STAY();
}

COUNTED void leave(void) {
    _exit(3);
}

COUNTED void leave_by_alias(void) {
    _Exit(3);
}

COUNTED void dispatch(const char *name) {
#define IF_NAMED(mistake)                                                                                              \
    if (!strcmp(name, #mistake))                                                                                       \
    mistake()
    IF_NAMED(known_cache);
    IF_NAMED(leak);
    IF_NAMED(use_after_free);
    IF_NAMED(overrun);
    IF_NAMED(wild);
    IF_NAMED(overflow);
    IF_NAMED(race);
    IF_NAMED(short_wait);
    IF_NAMED(short_waitpid);
    IF_NAMED(short_wait3);
    IF_NAMED(short_wait4);
    IF_NAMED(short_waitid);
    IF_NAMED(short_spawn);
    IF_NAMED(short_fopen);
    IF_NAMED(short_send);
    IF_NAMED(reap);
    IF_NAMED(inversion);
    IF_NAMED(leave);
    IF_NAMED(leave_by_alias);
    STAY();
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        dispatch(arguments[i]);
    return 0;
}
