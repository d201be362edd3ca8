/* Using a known amount of CPU time in one statement, however busy the machine is. */
#pragma once

#include <time.h>

#define KEPT __attribute__((noinline))

static volatile unsigned long sink;

static KEPT double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define REPEAT(ms, rounds)                                                                                             \
    for (double end = cpu_ms() + (ms); cpu_ms() < end;)                                                                \
        for (long round = 0; round < (rounds); round++)

#define SPIN(ms) REPEAT(ms, 100000) sink += round
