/* Alternates between a sleep, a short call and long loops, and prints the CPU microseconds that the loops took. */
#include <time.h>
#include <unistd.h>

#include "counted.h"

static long loops_ns;

COUNTED void brief(void) {
    touched = getppid() > 0;
}

COUNTED void naps(void) {
    usleep(10000);
}

static inline __attribute__((always_inline)) long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

COUNTED void loops(void) {
    long began = cpu_ns();
    brief();
    for (volatile long i = 0; i < 2000000; i++)
        continue;
    naps();
    for (volatile long i = 0; i < 2000000; i++)
        continue;
    loops_ns += cpu_ns() - began;
}

int main(void) {
    for (int i = 0; i < 5; i++)
        loops();
    printf("%ld\n", loops_ns / 1000);
}
