/* The stages of this job's statistics: from the making of its data area, through suspensions and forks, to its end. */
#pragma once

#include "agent/calls/calls.h"

/* Opens the site's table of procedures. That is all of the statistics that the heap needs when there are no hooks. */
void stats_open_names(void);
/* Makes the data area. If that fails it leaves the reason in the journal, and calls are counted as lost. */
void stats_begin(const char *runtime);
void stats_end(void);

/* After `stats_end`, when no thread can be in a hook: gives back the address space of the session's files. */
void stats_unmap(void);
/* Counts the calling thread's CPU time since this reading as overhead, up to when the thread began to count. */
void stats_count_set_up(int64_t began_ns);

/* From the start of `stats_end`, which may come while the session is still collecting. */
SHARED bool stats_have_ended;
/* Starts a thread's clock, with an empty stack. False if it is not to be counted. `name` is read only the first time.
 */
bool stats_start_thread(struct thread *thread, const char *name);
/* Charges a thread up to the suspension, and empties its stack. */
void stats_pause_thread(struct thread *thread);
/* Pauses every thread. The leading runtime's hooks must be out. */
void stats_pause(void);
/* In a forked child: starts a data area of its own, with the frames that it inherited. The time since
 * `began` was the agent's. */
void stats_forked(uint64_t began);
