/* The processor's speed, and what the hooks cost at present.
 *
 * A processor's speed changes by half and more from one millisecond to the next, as its frequency moves or its other
 * hardware thread gets busy. So costs are calibrated as multiples of a fixed piece of work that is like a hook's, and
 * each thread times that work again as it runs. The collection stores the mean of those times as the machine's speed.
 */
#pragma once

#include "agent/core/agent.h"

enum cost_kind {
    COST_OF_CALL,
    COST_OF_CALLBACK, /* A managed function that C code calls. */
    COST_OF_RESUME,
    COST_OF_AWAIT,        /* A step of a coroutine. */
    COST_OF_AWAITED_CALL, /* The first step of one that another awaits. */
    COST_OF_BUILTIN,
    COST_OF_SKIP,
    MANAGED_COST_KINDS,
    COST_OF_NATIVE = MANAGED_COST_KINDS,
    COST_OF_MOVED_CALL, /* A native function whose first call had to be moved. Its return is mispredicted. */
    COST_OF_TAIL_CALL,
    COST_OF_NATIVE_SKIP,
    COST_OF_SAMPLE,  /* What the gate adds to a sample of a native gap. See `calibration_sample_cost`. */
    COST_OF_READING, /* What an event costs more if it reads the clock. */
    COST_OF_NOTHING,
    COST_KINDS
};

/* What the hooks add to one call, in units of which the fixed work takes 1 << PACE_BITS. */
enum { PACE_BITS = 20 };
SHARED int32_t calibrated_costs[COST_KINDS];

struct pace {
    int64_t recent;            /* The ticks that the fixed work has been taking, times 16. */
    int64_t latest;            /* The ticks that it took last. */
    int64_t reported_cpu;      /* The thread's CPU ticks at its last report. */
    int32_t costs[COST_KINDS]; /* In ticks. */
};

/* Times the fixed work, in ticks: the middle of three readings, as the first finds cold caches and an interrupt may hit
 * any. Each takes about half a microsecond. */
int64_t pace_measure_steadily(bool uses_cycles);
void pace_update(struct pace *pace);
/* After `pace_update`: adds the reading to the session's sums, weighted by the growth of the thread's CPU time. */
void pace_report(struct pace *pace, int64_t cpu_ticks);
