/* Where perf events are forbidden: each thread's CPU timer has it take snapshots of itself, for the sampler. */
#pragma once

/* Call it while the process has one thread: at its start, and in a forked child. It does nothing in other sessions. */
void timers_start(void);
