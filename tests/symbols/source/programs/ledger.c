/* Computes in an inlined function, and has a cold part and a function that never runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((cold)) void audit(long total);

static inline __attribute__((always_inline)) unsigned long mix(unsigned long value) {
    return value * 6364136223846793005UL + (value >> 29);
}

__attribute__((noinline)) unsigned long post(unsigned long total, long rounds) {
    for (long round = 0; round < rounds; round++) {
        total = mix(total) ^ round;
        if (__builtin_expect(total == 42, 0)) {
            audit(round);
            abort();
        }
    }
    return total;
}

__attribute__((noinline)) int never_called(const char *secret) {
    return puts(secret) + 1;
}

int main(int count, char **arguments) {
    unsigned long total = post(strlen(arguments[0]), count > 1 ? atol(arguments[1]) : 100000000);
    printf("%d\n", total != 0);
    return 0;
}
