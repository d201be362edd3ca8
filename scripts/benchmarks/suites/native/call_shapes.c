/* Small functions called in several ways, taking turns with a plain loop. Prints the time of each turn as JSON.
 *
 * Usage: call_shapes TURNS SHAPE=REPEATS... */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Compiled as if each function stood in a source file of its own. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

/* A function of size 1 takes about ten processor cycles. */
#ifndef BODY_SIZE
#define BODY_SIZE 1
#endif

enum { KEYS = 256, MOST_SHAPES = 16 };

static char words[KEYS][16];
static uint64_t numbers[KEYS];
static volatile uint64_t result;

static inline uint64_t stirred(uint64_t x) {
#pragma GCC unroll 16
    for (int round = 0; round < BODY_SIZE; round++) {
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
        x = (x ^ x >> 27) * 0x94D049BB133111EB;
        x ^= x >> 31;
    }
    return x;
}

APART uint64_t plain_loop(long repeats) {
    uint64_t x = 1;
    for (long i = 0; i < repeats; i++)
        x = stirred(x + i);
    return x;
}

APART uint64_t stir(uint64_t x) {
    return stirred(x);
}

/* Each call needs the result of the one before. */
APART uint64_t leaf(long repeats) {
    uint64_t x = 1;
    for (long i = 0; i < repeats; i++)
        x = stir(x + i);
    return x;
}

APART uint64_t hash_word(const char *word) {
    uint64_t hash = 0xCBF29CE484222325;
    for (int round = 0; round < BODY_SIZE; round++)
        for (const char *letter = word; *letter; letter++)
            hash = (hash ^ (uint8_t)*letter) * 0x100000001B3;
    return hash;
}

/* No call needs another's result, so the processor overlaps them. */
APART uint64_t independent(long repeats) {
    uint64_t sum = 0;
    for (long i = 0; i < repeats; i++)
        sum += hash_word(words[i % KEYS]);
    return sum;
}

APART uint64_t rate_of(uint64_t key) {
    return numbers[stir(key) % KEYS] % 97;
}

APART uint64_t tax_on(uint64_t amount) {
    return amount % 100000 * rate_of(amount) / 100;
}

APART uint64_t nested(long repeats) {
    uint64_t total = 1;
    for (long i = 0; i < repeats; i++)
        total += tax_on(total + i);
    return total;
}

APART uint64_t tree_hash(uint64_t seed, int depth) {
    if (!depth)
        return stirred(seed);
    uint64_t left = tree_hash(seed + 1, depth - 1);
    return stirred(left ^ tree_hash(left, depth - 1));
}

APART uint64_t recursive(long repeats) {
    uint64_t x = 1;
    for (long i = 0; i < repeats; i++)
        x = tree_hash(x, 4);
    return x;
}

APART uint64_t look_up(uint64_t x) {
    return stirred(numbers[x % KEYS] + x);
}

APART uint64_t scale(uint64_t x) {
    return stirred(x / 1000 * 1021);
}

uint64_t (*operations[])(uint64_t) = {stir, look_up, scale, look_up};

APART uint64_t by_pointer(long repeats) {
    uint64_t x = 1;
    for (long i = 0; i < repeats; i++)
        x = operations[i % 4](x + i);
    return x;
}

APART uint64_t hand_on(uint64_t x) {
    return look_up(stirred(x));
}

APART uint64_t tail_call(long repeats) {
    uint64_t x = 1;
    for (long i = 0; i < repeats; i++)
        x = hand_on(x + i);
    return x;
}

APART uint64_t library(long repeats) {
    uint64_t sum = 0;
    for (long i = 0; i < repeats; i++)
        sum += strtoul(words[i % KEYS], NULL, 10);
    return sum;
}

#define SHAPE(function)                                                                                                \
    { #function, function }
static const struct shape {
    const char *name;
    uint64_t (*run)(long repeats);
} SHAPES[] = {SHAPE(plain_loop), SHAPE(leaf),      SHAPE(independent), SHAPE(nested), SHAPE(recursive),
              SHAPE(by_pointer), SHAPE(tail_call), SHAPE(library),     {NULL, NULL}};

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    const struct shape *chosen[MOST_SHAPES];
    long repeats[MOST_SHAPES];
    int shapes = count - 2;
    if (shapes < 1 || shapes > MOST_SHAPES)
        return 2;
    for (int i = 0; i < shapes; i++) {
        char name[32];
        if (sscanf(arguments[i + 2], "%31[^=]=%ld", name, &repeats[i]) != 2)
            return 2;
        for (chosen[i] = SHAPES; chosen[i]->name && strcmp(chosen[i]->name, name);)
            chosen[i]++;
        if (!chosen[i]->name)
            return 2;
    }
    for (int i = 0; i < KEYS; i++) {
        numbers[i] = stirred(i + 1);
        snprintf(words[i], sizeof *words, "%012lu", numbers[i] % 1000000000000);
    }
    const char *separator = "[";
    for (int turns = atoi(arguments[1]); turns > 0; turns--) {
        for (int i = 0; i < shapes; i++, separator = ",\n") {
            double cpu = seconds(CLOCK_THREAD_CPUTIME_ID), elapsed = seconds(CLOCK_MONOTONIC);
            result = chosen[i]->run(repeats[i]);
            elapsed = seconds(CLOCK_MONOTONIC) - elapsed;
            cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
            printf("%s{\"shape\": \"%s\", \"cpu\": %.9f, \"elapsed\": %.9f}", separator, chosen[i]->name, cpu, elapsed);
        }
    }
    puts("]");
}
