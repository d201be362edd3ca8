/* Makes the mistake that its argument names, some calls deep, for a sanitizer to report. */
#include <limits.h>
#include <pthread.h>
#include <string.h>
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

COUNTED void short_status(void) {
    if (!fork())
        _exit(0);
    kept = malloc(2);
    waitpid(-1, kept, 0);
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
    IF_NAMED(short_status);
    IF_NAMED(leave);
    IF_NAMED(leave_by_alias);
    STAY();
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        dispatch(arguments[i]);
    return 0;
}
