/* Where perf events are forbidden: each thread's CPU timer has it take snapshots of itself, for the sampler. */
#pragma once

#include <stdbool.h>

/* Call this while the process has one thread: at its start, and in a forked child. Other sessions ignore it. */
void timers_start(void);
bool timers_are_running(void);
/* On a new thread. */
void timers_begin_thread(void);
/* After making a thread: the C library puts in its own handler with the first. */
void timers_keep_handler(void);
/* Gives back the ring. No other thread may be inside the agent. Each timer deletes itself when it next fires. */
void timers_unmap(void);
