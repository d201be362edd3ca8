/* Keeping the slowest requests of each name in the data area, each with its log. */
#pragma once

#include "agent/calls/requests/requests.h"

/* The request has ended after `latency` ticks. `log` may be NULL, and `frame` is the one that it ran below. */
void slowest_consider(struct thread *thread, const struct request *request, struct request_log *log,
                      const struct frame *frame, int64_t latency);
/* For a new data area, or for none. */
void slowest_forget(void);
