/* Splits its CPU time 60/30/10: its own loop, the C library's qsort, and an inlined function. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static int order(const void *one, const void *other) {
    return *(const int *)one - *(const int *)other;
}

KEPT void sixty(double ms) {
    SPIN(0.6 * ms);
}

KEPT void thirty(double ms) {
    static int numbers[200];
    REPEAT(0.3 * ms, 50) qsort(numbers, 200, sizeof *numbers, order);
}

static inline __attribute__((always_inline)) void ten(double ms) {
    SPIN(0.1 * ms);
}

KEPT void rests(void) {
    usleep(50000);
    sink++;
}

int main(int count, char **arguments) {
    double ms = count > 1 ? atof(arguments[1]) : 400;
    sixty(ms);
    thirty(ms);
    ten(ms);
    rests();
    return puts("done") < 0;
}
