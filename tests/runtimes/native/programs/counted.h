/* What the test programs share: functions whose calls no optimiser removes, and work of a known length. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define COUNTED __attribute__((noinline))
#else
#define COUNTED __attribute__((noipa))
#endif

/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static volatile int touched;

/* A function that does next to nothing. */
#define LEAF(name)                                                                                                     \
    COUNTED void name(void) {                                                                                          \
        touched = 1;                                                                                                   \
    }

static inline __attribute__((always_inline)) double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void burn(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 100000; i++)
            touched = i;
}

/* For a figure that differs from run to run, and so cannot be part of the output. */
static inline void tell(long figure) {
    FILE *file = fopen("told", "w");
    fprintf(file, "%ld\n", figure);
    fclose(file);
}
