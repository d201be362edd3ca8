/* From the kernel's records to events. */
#pragma once

#include "recorder/kernel_events/events.h"

/* The next program that starts in an unknown process is the session's command. */
SHARED bool awaits_launch;
/* A thread that is born up to then may have only some of the events that were being opened for its maker. */
SHARED uint64_t unsettled_until_ns;

void records_take(const struct perf_event_header *record, struct stamp stamp, int processor);
