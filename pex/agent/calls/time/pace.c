/* The processor's speed, and what the hooks cost at present. */
#include "agent/calls/time/pace.h"

#include <sched.h>

#include "agent/core/session.h"
#include "arch/cpu.h"

enum { TURNS = 24, SMOOTHING = 4 };
/* A thread reports after this much CPU time, so that threads seldom meet at the sums. One reading says little of more
 * than the longest: the runner measures what lies beyond. */
enum { REPORT_INTERVAL_NS = 1000000, LONGEST_REPORTED_NS = 3000000 };
/* The sums' units, with which they last for over a century of CPU time. collectors/speed.py has the same. */
enum { WEIGHT_SHIFT = 10, RATE_SHIFT = 20 };

/* Speeds are compared between builds of pex, so the work must not depend on where the linker has put it. */
#define FIXED static __attribute__((noinline, aligned(64)))

int32_t calibrated_costs[COST_KINDS];

HOT uint64_t read_clock(bool uses_cycles) {
    return likely(uses_cycles) ? cpu_cycles() : monotonic_ns();
}

/* Saves registers, reads the clock, and adds to counters, as half of a hooked call does. */
FIXED void timed_work(volatile uint64_t counters[static 16], bool uses_cycles) {
    SAVE_REGISTERS(14);
    uint64_t now = read_clock(uses_cycles);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        counters[i] += now - counters[i + 8];
}

/* Loads, branches and stores, as the way to a hook and back does. */
FIXED void plain_work(volatile uint64_t counters[static 16]) {
    SAVE_REGISTERS(6);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        if (likely(!counters[i + 8]))
            counters[i] = counters[i + 12] + 1;
}

/* Reading the clock hardly slows when the core's other thread gets busy, and plain work slows much. This mix slows as
 * the hooks do: with less plain work or with more, it follows their cost less closely. Interpreters slow
 * alike. Collections store its time, so a change to it makes those of different releases incomparable. */
FIXED void fixed_work(volatile uint64_t counters[static 16], bool uses_cycles) {
    static void (*const volatile by_pointer)(volatile uint64_t *) = plain_work;
    timed_work(counters, uses_cycles);
    by_pointer(counters);
    by_pointer(counters);
}

FIXED int64_t time_work(bool uses_cycles) {
    volatile uint64_t counters[16] = {0};
    fixed_work(counters, uses_cycles);
    uint64_t began = read_clock(uses_cycles);
    for (int turn = 0; turn < TURNS; turn++)
        fixed_work(counters, uses_cycles);
    return clamp(read_clock(uses_cycles) - began, 1, INT32_MAX);
}

static int64_t pace_measure(void) {
    return time_work(session.options & USE_CYCLE_COUNTER);
}

int64_t pace_measure_steadily(bool uses_cycles) {
    int64_t first = time_work(uses_cycles), second = time_work(uses_cycles);
    return clamp(time_work(uses_cycles), first < second ? first : second, first < second ? second : first);
}

/* For the runner: moves the calling thread to a processor, times the work there, and leaves it to its job again.
 * Returns 0 if the process may not use that processor. */
EXPORTED int pex_time_work_on(int processor, bool uses_cycles) {
    cpu_set_t allowed, only;
    if (sched_getaffinity(KERNEL(getpid), sizeof allowed, &allowed) || !CPU_ISSET(processor, &allowed))
        return 0;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (sched_setaffinity(0, sizeof only, &only))
        return 0;
    int64_t time = pace_measure_steadily(uses_cycles);
    CPU_CLR(processor, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return time;
}

static int32_t in_ticks(const struct pace *pace, int32_t cost) {
    return (cost * pace->recent / 16 + (1 << (PACE_BITS - 1))) >> PACE_BITS;
}

void pace_update(struct pace *pace) {
    int64_t now = 16 * pace_measure();
    if (!pace->recent) /* The first reading finds cold caches. */
        pace->recent = now = clamp(16 * pace_measure(), 0, now);
    now = clamp(now, 0, 2 * pace->recent); /* A reading that an interrupt hit says little. */
    pace->recent += (now - pace->recent) / SMOOTHING;
    pace->latest = now / 16;
    for (int kind = 0; kind < COST_KINDS; kind++)
        pace->costs[kind] = in_ticks(pace, calibrated_costs[kind]);
}

void pace_report(struct pace *pace, int64_t cpu_ticks) {
    int64_t since = cpu_ticks - pace->reported_cpu;
    if (since >= 0 && since < ticks_of_ns(REPORT_INTERVAL_NS))
        return;
    pace->reported_cpu = cpu_ticks;
    uint64_t weight = clamp(since, 0, ticks_of_ns(LONGEST_REPORTED_NS)) >> WEIGHT_SHIFT;
    __atomic_add_fetch(&control.speed_readings, weight, __ATOMIC_RELAXED);
    __atomic_add_fetch(&control.speed_ticks, weight * pace->latest, __ATOMIC_RELAXED);
    __atomic_add_fetch(&control.speed_rates, (weight << RATE_SHIFT) / pace->latest, __ATOMIC_RELAXED);
}
