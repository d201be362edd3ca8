/* Loops that run until SIGUSR1. Each returns 1 if it ran, and nothing disturbed it. */
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static volatile sig_atomic_t stopped;

static void stop(int number) {
    stopped = number;
}

__attribute__((constructor)) static void listen_for_stop(void) {
    signal(SIGUSR1, stop);
}

int hammer_malloc(void) {
    enum { HELD = 64 };
    unsigned char *blocks[HELD] = {0};
    for (unsigned turn = 0; !stopped; turn++) {
        unsigned char **block = &blocks[turn % HELD];
        if (*block && **block != turn % HELD)
            return 0;
        free(*block);
        *block = malloc(1 + turn * 7919 % 5000);
        **block = turn % HELD;
    }
    return blocks[0] != NULL;
}

int hammer_dlopen(void) {
    void *library = NULL;
    while (!stopped) {
        if (!(library = dlopen("./libsibling.so", RTLD_NOW)) || !dlsym(library, "write_file") || dlclose(library))
            return 0;
        for (volatile int own_work = 0; own_work < 3000; own_work++)
            continue;
    }
    return library != NULL;
}

typedef double vector __attribute__((vector_size(64)));

struct sums {
    vector lanes[14];
    long double extended;
};

/* All of it stays in registers, as far as the processor has them. */
static __attribute__((noipa)) void add_up(struct sums *result) {
    struct sums sums = {.extended = 1};
    for (int turn = 0; turn < 100000; turn++) {
#pragma GCC unroll 14
        for (int i = 0; i < 14; i++)
            sums.lanes[i] += (vector){1, 2, 3, 4, 5, 6, 7, 8} * (0.1 + i);
        sums.extended += 0.1L;
    }
    *result = sums;
}

/* The thread's other state is watched too: rounding mode, errno, signal mask and alternate stack. */
int hammer_vectors(void) {
    static char spare[65536];
    struct sums first, again;
    sigset_t mask;
    stack_t stack = {.ss_sp = spare, .ss_size = sizeof spare}, before;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    sigaltstack(&stack, &before);
    fesetround(FE_UPWARD);
    errno = EDOM;
    add_up(&first);
    int same = 1;
    while (same && !stopped) {
        add_up(&again);
        same = !memcmp(first.lanes, again.lanes, sizeof first.lanes) && first.extended == again.extended;
    }
    same &= *(volatile int *)&errno == EDOM && fegetround() == FE_UPWARD;
    fesetround(FE_TONEAREST);
    sigaltstack(&before, &stack);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return same && stack.ss_sp == spare && sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM);
}
