/* Three functions work in the proportion 6:3:1, for TURNS turns. It prints the CPU time of each as JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { UNIT = 1000003 };

static volatile unsigned long state = 1;
static double cpu[3];

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define PART(name, units)                                                                                              \
    __attribute__((noipa)) static void name(void) {                                                                    \
        unsigned long x = state;                                                                                       \
        for (long i = 0; i < (long)(units)*UNIT; i++)                                                                  \
            x = (x ^ x >> 29) * 0x9e3779b97f4a7c15ul;                                                                  \
        state = x;                                                                                                     \
    }
PART(sixty, 6)
PART(thirty, 3)
PART(ten, 1)

int main(int count, char **arguments) {
    static void (*const parts[])(void) = {sixty, thirty, ten};
    if (count != 2)
        return 2;
    for (int turn = 0; turn < 3 * atoi(arguments[1]); turn++) {
        double start = now(CLOCK_THREAD_CPUTIME_ID);
        parts[turn % 3]();
        cpu[turn % 3] += now(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    printf("{\"cpu\": {\"sixty\": %.9f, \"thirty\": %.9f, \"ten\": %.9f}}\n", cpu[0], cpu[1], cpu[2]);
}
