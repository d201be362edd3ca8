/* The kernel, without the C library: no errno, no cancellation points, no locks, and none of our own interposers. */
#pragma once

#include <errno.h>
#include <sys/types.h>

#include "arch/syscalls.h"

/* rt_sigprocmask reads the new mask before it finds that the request makes no sense. */
static inline bool kernel_can_read_page(uintptr_t address) {
    return address >= PAGE && KERNEL(rt_sigprocmask, -1, address & -PAGE, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* Tries the first page and the last. A program's bad pointer has to reach the kernel, and come back as EFAULT. */
static inline bool kernel_can_read(const void *address, size_t size) {
    uintptr_t first = (uintptr_t)address, last = first + size - 1;
    return kernel_can_read_page(first) && (first / PAGE == last / PAGE || kernel_can_read_page(last));
}

/* Gives a mapped file storage behind this word, and zeroes the word. A store to a page that the file system has no room
 * for raises SIGBUS, but a store by the kernel only fails. */
static inline bool kernel_reserve(void *word) {
    if (kernel_store_word(word) < 0)
        return false;
    *(volatile uint64_t *)word = 0;
    return true;
}

/* The id of a thread of this process, which the C library keeps and tells only as part of a clock's. 0 if it is gone.
 */
pid_t kernel_tid_of(pthread_t thread);
/* The CPU time of a thread of this process (0 for the caller), or -1 if it is gone. */
int64_t kernel_thread_cpu_ns(pid_t tid);

/* Makes asynchronous signals wait, around work during which a handler's calls could not be counted. Returns the former
 * mask, for `kernel_restore_signals`. */
uint64_t kernel_defer_signals(void);
/* The same for every signal. */
uint64_t kernel_block_signals(void);
void kernel_restore_signals(uint64_t blocked);

/* Whether a file may reach this size. Passing RLIMIT_FSIZE would kill the job with SIGXFSZ. */
bool kernel_allows_file_size(uint64_t size);

/* Set once the program has locked its memory. The agent's own mappings are then unlocked, so that they use up none of
 * its RLIMIT_MEMLOCK. */
SHARED bool kernel_locks_memory;

static inline void kernel_unlock_pages(const void *start, size_t size) {
    if (kernel_locks_memory)
        KERNEL(munlock, start, size);
}

/* Zeroed private pages, or NULL. Their flags in /proc/self/smaps, `nr` with `rr`, tell them from the program's. */
void *kernel_map(uintptr_t hint, size_t size, int flags);
/* Such pages at any address: already present, or taking memory only as they are used. */
void *kernel_pages(size_t size);
void *lazy_pages(size_t size);
/* Has those lie far from the job's mappings. A program with one thread may unmap addresses, call malloc, and then map
 * over the same addresses, where it expects nothing to have come. */
SHARED bool kernel_maps_apart;
/* Maps the first few of `kernel_pages` in one piece. Each mapping adds to the cost of a program's start and its forks.
 */
void kernel_stock_pages(void);

/* Spares the children that are forked from now on the page faults of mapping the agent's code again. */
void kernel_keep_code_mapped(void);

void kernel_sleep_ms(long milliseconds);
