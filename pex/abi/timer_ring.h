/* The file PID-BORN.ring in a site, through which a job hands its snapshots to the sampler. */
#pragma once

#include <stdint.h>

enum { TIMER_SLOTS = 32, MOST_REGISTERS = 33 };

struct timer_snapshot {
    uint64_t number; /* Counting from 1. Written last, and 0 meanwhile. */
    int32_t tid;
    uint32_t intervals;                 /* A CPU timer fires only on the kernel's tick, so one may stand for several. */
    uint64_t registers[MOST_REGISTERS]; /* By DWARF's numbers, with room for any architecture's. */
    uint64_t stack_size;
    char stack[16224];
};

struct timer_ring {
    uint64_t begun;
    struct timer_snapshot slots[TIMER_SLOTS];
};
