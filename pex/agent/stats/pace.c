/* What the hooks cost at this moment. */
#include "stats/pace.h"

#include "core/session.h"

enum { TURNS = 24, SMOOTHING = 4 };

struct cost calibrated_costs[COST_KINDS];

#define SAVE_REGISTERS(count)                                                                                          \
    __asm__ volatile("lea -128(%%rsp), %%rsp\n"                                                                        \
                     ".rept " #count "\n push %%rax\n .endr\n"                                                         \
                     ".rept " #count "\n pop %%rax\n .endr\n"                                                          \
                     "lea 128(%%rsp), %%rsp" ::                                                                        \
                         : "rax", "memory")

/* Saves registers, reads the clock, and adds to counters, as half of a hooked call does. */
static __attribute__((noinline)) void timed_work(volatile uint64_t counters[static 16]) {
    SAVE_REGISTERS(14);
    uint64_t now = ticks();
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        counters[i] += now - counters[i + 8];
}

/* Loads, branches and stores, as the way to a hook and back does. */
static __attribute__((noinline)) void plain_work(volatile uint64_t counters[static 16]) {
    SAVE_REGISTERS(6);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        if (likely(!counters[i + 8]))
            counters[i] = counters[i + 12] + 1;
}

/* Reading the clock hardly slows when the core's other thread gets busy, and plain work slows much. This mix slows as
 * the hooks do: with less plain work or with more, it follows their cost less closely. */
static __attribute__((noinline)) void fixed_work(volatile uint64_t counters[static 16]) {
    static void (*const volatile by_pointer)(volatile uint64_t *) = plain_work;
    timed_work(counters);
    by_pointer(counters);
    by_pointer(counters);
}

int64_t pace_measure(void) {
    volatile uint64_t counters[16] = {0};
    fixed_work(counters);
    uint64_t began = ticks();
    for (int turn = 0; turn < TURNS; turn++)
        fixed_work(counters);
    return clamp(ticks() - began, 1, INT32_MAX);
}

static int32_t in_ticks(const struct pace *pace, int32_t cost) {
    return (cost * pace->recent / 16 + (1 << (PACE_BITS - 1))) >> PACE_BITS;
}

void pace_update(struct pace *pace) {
    int64_t now = 16 * pace_measure();
    if (!pace->recent) /* The first reading finds cold caches. */
        pace->recent = clamp(16 * pace_measure(), 0, now);
    else /* One that an interrupt hit says little. */
        pace->recent += (clamp(now, 0, 2 * pace->recent) - pace->recent) / SMOOTHING;
    for (int kind = 0; kind < COST_KINDS; kind++)
        pace->costs[kind] =
            (struct cost){in_ticks(pace, calibrated_costs[kind].callee), in_ticks(pace, calibrated_costs[kind].caller)};
}
