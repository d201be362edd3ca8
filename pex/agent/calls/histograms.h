/* The histograms of a thread's timed calls. Only the buckets that have calls take storage. */
#pragma once

#include "agent/calls/thread.h"

void histograms_configure(void);
/* The frame's call has taken this many ticks. One that `is_vital` may take storage that is kept from other detail. */
void histograms_add(struct thread *thread, const struct frame *frame, int64_t length, bool is_vital);
/* Changes the number of the node's calls that are off the stack and have not returned. False if there is no room. */
bool histograms_count_unfinished(struct thread *thread, const struct frame *frame, int change);
/* For a thread that gets a new record, or has no more use for one. */
void histograms_forget(struct thread *thread);
