/* The calls that change the job's mappings. */
#pragma once

#include "agent/heap/ledger.h"
#include "arch/syscalls.h"

/* Finds the C library. */
void mapping_calls_prepare(void);
/* Whether all the mappings of the allocators that report blocks are seen as they are made. */
bool mapping_calls_are_all_seen(void);

/* For the C library's `syscall`, which is `real`. */
HOT bool mapping_call_is_wanted(long number) {
    return unlikely(ledger_is_on) &&
           (number == SYS_mmap || number == SYS_munmap || number == SYS_mremap || number == SYS_madvise);
}

typedef long raw_system_call(long number, long a, long b, long c, long d, long e, long f);
long mapping_call(raw_system_call *real, long number, long a, long b, long c, long d, long e, long f);
