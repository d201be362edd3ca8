/* Ways to reach malloc, three times each. The size of each block that is left tells its path, and a comment marks each
 * call. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

void *volatile kept;
static volatile int zero;
static jmp_buf landing;

APART void *wrapper(size_t size) {
    return malloc(size); /* wrapper */
}

APART void *chooser(size_t size) {
    if (size > 100)
        return wrapper(size); /* large */
    return calloc(size, 1);   /* small */
}

APART void twice(size_t size) {
    kept = wrapper(size);      /* first */
    kept = wrapper(size + 10); /* second */
}

static int compares(const void *one, const void *other) {
    kept = wrapper(50); /* compares */
    return *(const char *)one - *(const char *)other;
}

APART void descends(int depth) {
    if (depth)
        descends(depth - 1); /* deeper */
    else
        kept = wrapper(60); /* deepest */
    zero = 0;
}

APART void jumps(void) {
    kept = wrapper(70); /* jumps */
    longjmp(landing, 1);
}

static void handles(int number) {
    kept = wrapper(80 + zero * number); /* handles */
}

static void *runs(void *unused) {
    kept = wrapper(90); /* runs */
    return unused;
}

APART int round_of_calls(void) {
    char letters[] = "ba", *volatile text = "thirty characters and one more";
    pthread_t thread;
    twice(1);                              /* once */
    twice(2);                              /* again */
    kept = chooser(20 + zero);             /* few */
    kept = chooser(200 + zero);            /* many */
    kept = strdup(text);                   /* copies */
    qsort(letters, 2 + zero, 1, compares); /* sorts */
    descends(2 + zero);                    /* descends */
    if (!setjmp(landing))
        jumps();        /* leaves */
    kept = wrapper(71); /* lands */
    signal(SIGUSR1, handles);
    raise(SIGUSR1); /* raises */
    pthread_create(&thread, NULL, runs, NULL);
    return pthread_join(thread, NULL);
}

int main(void) {
    int status = 0;
    for (int round = 0; round < 3 + zero; round++)
        status |= round_of_calls();
    return status;
}
