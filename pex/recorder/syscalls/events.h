/* The perf events on the kernel's tracepoints. */
#pragma once

#include "recorder/syscalls/counter.h"

/* Each call makes two records. The short one counts it. The long one only has more of the stack, and may be lost. */
enum record_kind {
    SHORT_RECORDS,
    LONG_RECORDS,
    TRANSFER_RECORDS,
    MEMORY_RECORDS,
    FINAL_RECORDS,
    LIFE_RECORDS,
    RECORD_KINDS
};

enum { SHORT_STACK = 192, LONG_STACK = 4096 };

/* A ring stops for good if two processors write to it at once. A thread's final records go to the rings of all
 * processors, wherever it ends, so they are kept away from the calls. */
enum { MAIN_RING, LONG_RING, FINAL_RING, RINGS_EACH };

/* These return 0, or an errno. */
int tracepoints_probe(const struct recorder_config *config);
int tracepoints_open(struct counter *counter);
/* Follows the thread, and all that it starts from now on. With 0, only the programs that this thread will run. */
int tracepoints_follow(struct counter *counter, pid_t tid);

/* Hands over the records up to a time, in order of time. Returns false if a short one may have been dropped. */
bool tracepoints_drain(struct counter *counter, uint64_t until_ns, record_visitor *visit);
