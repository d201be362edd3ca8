/* What the native hooks truly cost a large program, from a profile of the thread itself.
 *
 * A gap that is timed alone cannot overlap its neighbours as it usually does, and it holds the cache misses on the way
 * to and from the hooks. In a program that goes round many procedures, the gaps therefore add up to several times the
 * truth. So a perf event samples the thread's program counter. The samples that fall in hooks measure the overhead,
 * and the short part of each gap is discounted until that much has been removed. Where the kernel allows no such
 * event, a usual discount applies.
 *
 * In a tight loop the gaps are the better measure, and nothing is discounted: the processor runs the loop's chain of
 * results in the shadow of the hooks, where a profile does not see it. */
#pragma once

#include "agent/calls/thread.h"

void overhead_configure(void);
/* A native gap of this procedure has been timed as a sample. */
void overhead_note_sample(struct thread *thread, uint32_t procedure);
/* After a reading of the clock. Returns the longest time that the profile's interrupts have taken since the last. */
int64_t overhead_read_profile(struct thread *thread);
/* Adds to the thread's overhead what was timed directly, since the last reading of the clock. */
void overhead_add_timed(struct thread *thread, int64_t time);
/* Whether the thread is outside a tight loop. */
bool overhead_is_discounted(const struct thread *thread);
/* The part of a timed gap that is the hooks' doing after all. `holds_hook` is for a short one that was not timed
 * between the gate's edges: all of it may be. */
int64_t overhead_in(const struct thread *thread, int64_t gap, bool holds_hook);

/* The thread must be the caller, or out of its hooks. */
void overhead_end_profile(struct thread *thread);
/* Before the job enters a seccomp filter, which may take in a thread that is about to open a profile. */
void overhead_refuse_profiles(void);
/* A forked child has none of the profiles' mappings. */
void overhead_forked(void);
