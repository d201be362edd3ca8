/* As slow_tail.py, for calls that the gate's quick route takes, with a tail call among them. */
#include <stdio.h>
#include <time.h>

#define APART __attribute__((noinline, noipa))

static volatile long sink;

static inline __attribute__((always_inline)) long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* It costs about as much as its hook, so its caller keeps a length whatever the error in the hook's cost. */
APART void tiny(void) {
    for (int i = 0; i < 16; i++)
        sink += sink * 3 + 1;
}

APART void stalls(int turn) {
    if (turn % 10000 == 9999)
        nanosleep(&(struct timespec){0, 60000000}, NULL);
    sink += sink * 3 + 1;
}

APART void last_step(int turn) {
    sink += sink * 3 + turn;
}

APART void many_tiny(int turn) {
    for (long end = now() + 1000000; now() < end;)
        for (int i = 0; i < 1000; i++)
            tiny();
    last_step(turn);
}

int main(void) {
    for (int turn = 0; turn < 50; turn++) {
        long began = now();
        many_tiny(turn);
        printf("many_tiny %ld\n", (now() - began) / 1000);
    }
    for (int turn = 0; turn < 30000; turn++) {
        long began = now();
        stalls(turn);
        if (now() - began > 1000000)
            printf("stalls %ld\n", (now() - began) / 1000);
    }
}
