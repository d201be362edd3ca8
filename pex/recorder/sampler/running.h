/* Counting the samples of a thread that is on a processor. */
#pragma once

#include "recorder/sampler/stacks.h"

/* Counts a snapshot of a perf event or a timer. */
void running_take(struct thread *thread, struct snapshot *snapshot);

/* Takes all that is in the thread's ring. Returns whether there was a sample. */
bool running_drain(struct thread *thread);

/* Opens the thread's event if it has none and may have one, or a larger one if that has overflowed. */
void running_listen(struct thread *thread);

/* At a tick that found the thread running or ready to. */
void running_tick(struct thread *thread, bool had_sample);

/* At a tick that found the thread newly asleep in that stack. Returns whether the tick still counts as CPU time. */
bool running_fall_asleep(struct thread *thread, struct stack stack);

/* Counts what is still owed to a thread that has ended. */
void running_end(struct thread *thread);

/* Forgets what the job was running. `witness` is the thread whose event told of it, or NULL. */
void running_after_exec(struct job *job, const struct thread *witness);
