/* A plain loop, and functions that are called in several ways. benchmarks/lockstep.py describes the exchange. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

enum { KEYS = 256 };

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

/* Each caller has a `steady` of its own, so that a flat report tells them apart. */
#define BESIDE_STEADY(shape, other_work)                                                                               \
    APART uint64_t shape##_steady(uint64_t x) {                                                                        \
        for (int round = 0; round < 8; round++)                                                                        \
            x = stirred(x);                                                                                            \
        return x;                                                                                                      \
    }                                                                                                                  \
    APART uint64_t shape(long repeats) {                                                                               \
        uint64_t x = 1;                                                                                                \
        for (long i = 0; i < repeats; i++)                                                                             \
            x = shape##_steady(other_work);                                                                            \
        return x;                                                                                                      \
    }

APART uint64_t seldom_computes(uint64_t x) {
    static unsigned calls;
    for (int round = ++calls % 1000 ? 0 : 8000; round; round--)
        x = stirred(x);
    return x;
}

APART uint64_t seldom_sleeps(uint64_t x) {
    static unsigned calls;
    if (++calls % 10000 == 0)
        usleep(200);
    return x;
}

BESIDE_STEADY(steady_alone, x + i)
BESIDE_STEADY(beside_long, stir(stir(stir(stir(stir(stir(stir(stir(x + i)))))))))
BESIDE_STEADY(sometimes_long, seldom_computes(x + i))
BESIDE_STEADY(sleeping, seldom_sleeps(x + i))

APART uint64_t system_call(long repeats) {
    while (repeats--)
        getppid();
    return 0;
}

APART uint64_t descend(int depth, long repeats) {
    volatile char locals[64] = {0};
    uint64_t x = depth > 1 ? descend(depth - 1, repeats) : plain_loop(repeats * 2500000);
    return x + locals[0];
}

#define DEPTH(frames)                                                                                                  \
    APART uint64_t depth_##frames(long repeats) {                                                                      \
        return descend(frames, repeats);                                                                               \
    }
DEPTH(1)
DEPTH(40)
DEPTH(400)

#define SHAPE(function)                                                                                                \
    { #function, function }
static const struct shape {
    const char *name;
    uint64_t (*run)(long repeats);
} SHAPES[] = {SHAPE(plain_loop),     SHAPE(leaf),      SHAPE(independent), SHAPE(nested),       SHAPE(recursive),
              SHAPE(by_pointer),     SHAPE(tail_call), SHAPE(library),     SHAPE(steady_alone), SHAPE(beside_long),
              SHAPE(sometimes_long), SHAPE(sleeping),  SHAPE(system_call), SHAPE(depth_1),      SHAPE(depth_40),
              SHAPE(depth_400),      {NULL, NULL}};

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
    for (int i = 0; i < KEYS; i++) {
        numbers[i] = stirred(i + 1);
        snprintf(words[i], sizeof *words, "%012lu", numbers[i] % 1000000000000);
    }
    setlinebuf(stdout);
    printf("ready %d\n", getpid());
    char name[32];
    for (long repeats; scanf("%31s %ld", name, &repeats) == 2;) {
        const struct shape *shape = SHAPES;
        while (strcmp(shape->name, name))
            if (!(++shape)->name)
                return 2;
        double cpu = seconds(CLOCK_THREAD_CPUTIME_ID), elapsed = seconds(CLOCK_MONOTONIC);
        result = shape->run(repeats);
        elapsed = seconds(CLOCK_MONOTONIC) - elapsed;
        printf("done %.9f %.9f\n", elapsed, seconds(CLOCK_THREAD_CPUTIME_ID) - cpu);
    }
}
