/* The same work inline and through calls of about 50 cycles, in turns. Prints the calls' share of the CPU time. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define APART __attribute__((noipa))

/* Each step waits for the one before, so the processor has room to run a whole hook alongside. */
static inline uint64_t scrambled(uint64_t value) {
#pragma GCC unroll 10
    for (int step = 0; step < 10; step++)
        value = (value ^ value >> 29) * 0x2545F4914F6CDD1D;
    return value;
}

APART uint64_t add(uint64_t value) {
    return scrambled(value);
}

APART uint64_t through_calls(uint64_t value) {
    for (int turn = 0; turn < 20000; turn++)
        value = add(value + turn);
    return value;
}

APART uint64_t without_calls(uint64_t value) {
    for (int turn = 0; turn < 20000; turn++)
        value = scrambled(value + turn);
    return value;
}

int main(void) {
    double spent[2] = {0};
    uint64_t value = 1;
    for (int round = 0; round < 200; round++) {
        clock_t began = clock();
        value = round % 2 ? without_calls(value) : through_calls(value);
        spent[round % 2] += clock() - began;
    }
    printf("%f\n", spent[0] / (spent[0] + spent[1]));
}
