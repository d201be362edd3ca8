/* Uses of the heap whose true figures are known. The arguments name them, or else the lines of input do. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile kept;

/* Makes `count` blocks, and frees all but every fourth. */
#define MAKER(name, count, allocation)                                                                                 \
    APART void name(void) {                                                                                            \
        for (int made = 0; made < count; made++) {                                                                     \
            void *block = kept = allocation;                                                                           \
            if (made % 4)                                                                                              \
                free(block);                                                                                           \
        }                                                                                                              \
    }

MAKER(empty, 1000000, malloc(0))
MAKER(tiny, 400000, malloc(24))
MAKER(zeroed, 40000, calloc(10, 30))
MAKER(near_the_mean, 8000, malloc(5000))
MAKER(aligned, 8000, aligned_alloc(64, 1024))
MAKER(in_child, 4000, malloc(1024))
MAKER(large, 8, malloc(1000000))

/* 20,000 blocks begin with 100 bytes and end with 700. */
APART void resized(void) {
    for (int made = 0; made < 20000; made++)
        kept = realloc(kept = malloc(100), 700);
}

static void all_sizes(void) {
    empty(), tiny(), zeroed(), near_the_mean(), aligned(), large(), resized();
}

static void *in_thread(void *unused) {
    zeroed();
    return unused;
}

static void threads(void) {
    pthread_t started[25];
    for (int at = 0; at < 25; at++)
        pthread_create(&started[at], NULL, in_thread, NULL);
    for (int at = 0; at < 25; at++)
        pthread_join(started[at], NULL);
}

/* Children that kept their parent's distances would all pick the same blocks. */
static void children(void) {
    kept = malloc(1);
    for (int child = 0; child < 100; child++) {
        if (!fork()) {
            in_child();
            _exit(0);
        }
        wait(NULL);
    }
}

/* Holds 4,000 blocks of 250 bytes at all times, and replaces them all 500 times. */
APART void steady(void) {
    static void *volatile held[4000];
    for (int made = 0; made < 500 * 4000; made++) {
        free(held[made % 4000]);
        held[made % 4000] = malloc(250);
    }
}

APART void in_handler(int signal) {
    kept = malloc(1000000 + signal);
}

/* The compiler has to realign this frame, and finds its caller through memory. */
APART void interrupted(int size) {
    _Alignas(64) volatile char fixed[64], varying[size];
    fixed[0] = varying[0] = 1;
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    fixed[0] = varying[0];
}

static void use(const char *name) {
    if (!strcmp(name, "sizes"))
        all_sizes();
    else if (!strcmp(name, "threads"))
        threads();
    else if (!strcmp(name, "children"))
        children();
    else if (!strcmp(name, "steady"))
        steady();
    else if (!strcmp(name, "handler"))
        interrupted(strlen(name));
    else if (!strcmp(name, "kill"))
        raise(SIGKILL);
}

int main(int count, char **arguments) {
    for (int at = 1; at < count; at++)
        use(arguments[at]);
    for (char name[32]; count == 1 && fgets(name, sizeof name, stdin); fflush(stdout)) {
        name[strcspn(name, "\n")] = 0;
        use(name);
        printf("%d\n", getpid());
    }
}
