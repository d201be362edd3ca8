/* Keeping the counter's task table up to date with the births, execs, mappings and ends that the kernel records. */
#pragma once

#include "recorder/syscalls/events.h"

/* NULL if the record's thread is not followed, or if the record repeats one from another event. */
struct counted_task *task_of_record(struct counter *counter, const struct stamp *stamp, int processor,
                                    enum record_kind kind);

void lifecycle_note(struct counter *counter, const struct perf_event_header *record, const struct stamp *stamp,
                    int processor);

/* Follows all threads of a running job. Returns 0, or an errno. */
int lifecycle_follow(struct counter *counter, pid_t pid);
