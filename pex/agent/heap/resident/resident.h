/* Memory that no allocator reports block by block: each page is charged to the site that made it resident.
 *
 * Nothing traps a page's first touch. The job's threads look for new pages now and then, in a *review*, when the kernel
 * has counted page faults since the last. A review also keeps the books that set the heap beside the kernel's figure.
 * All of this keeps errno and the vector registers. */
#pragma once

#include <sys/resource.h>

#include "agent/calls/time/kernel_tick.h"
#include "agent/core/kernel.h"
#include "agent/heap/resident/ranges.h"

/* Why a thread asks for a review. */
enum review_cause {
    IN_CALL_HOOK,   /* The call on top of its stack has run for long. */
    AFTER_WORK,     /* It is still where it has been running or waiting. */
    BEFORE_MAPPING, /* It may have moved on since it touched the pages. */
    BEFORE_RELEASE, /* The same, and this may be the job's peak. */
    BEFORE_FORK,
    BEFORE_END, /* Of the program, or of the part of it that is measured. */
};

struct fault_counts {
    int64_t faults, peak_pages;
};

static inline struct fault_counts count_faults(int who) {
    struct rusage usage = {0};
    KERNEL(getrusage, who, &usage);
    return (struct fault_counts){usage.ru_minflt + usage.ru_majflt, usage.ru_maxrss * 1024 / PAGE};
}

/* A guess: one fault can bring in a huge page. */
static inline int64_t pages_gained(struct fault_counts before, struct fault_counts now) {
    return clamp(now.faults - before.faults, clamp(now.peak_pages - before.peak_pages, 0, INT64_MAX), INT64_MAX);
}

/* Call these once the ledger has started and the tracers are in, and once it has followed a fork. In a new program,
 * the first review takes all memory for the loader's and the allocators'. */
void resident_start(bool is_new_program);
void resident_forked(void);
/* No other thread may be inside the agent. */
void resident_unmap(void);

/* Does nothing unless a review is due. `caller` is as for `ledger_site`. */
void resident_review(enum review_cause cause, const void *caller);
/* The same, however lately a thread has asked. */
void resident_review_now(enum review_cause cause, const void *caller);

/* In a call hook, at the end of a gap of these ticks. */
void resident_end_gap(int64_t gap);

enum { LARGE_BLOCK_SIZE = 256 << 10 };
SHARED uint32_t reviewed_tick;
void resident_meet_block(const void *block, const void *caller);

/* For each block that is booked. */
HOT void resident_poll(const void *block, size_t size, const void *caller) {
    if (unlikely(*kernel_tick != reviewed_tick || size >= LARGE_BLOCK_SIZE))
        resident_meet_block(block, caller);
}

/* These bracket a call from managed code to the native library that holds `caller`. */
void resident_enter_library(const void *caller);
void resident_leave_library(void);

/* The rest serve agent/heap/mappings.c. The first says whether this process is one whose mappings are being kept. */
bool resident_is_kept(void);
/* The site for a mapping that the calling thread makes: its own, or that of the thread that it works for. */
uint32_t resident_maker(uint32_t package, const void *caller);
/* Charges the pages between the addresses now, as they are about to go or have just come. */
void resident_settle(uintptr_t start, uintptr_t end, bool is_new, const void *caller);
/* Runs a change to the ranges under the lock. */
void resident_change(void (*change)(void *), void *argument);
