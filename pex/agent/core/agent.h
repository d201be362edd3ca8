/* What every file of the agent uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/session.h"
#include "arch/select.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* 2^64 divided by the golden ratio, for multiplicative hashing. */
#define HASH_FACTOR 0x9E3779B97F4A7C15

#define HOT static inline __attribute__((always_inline))
/* For a large variable. The linker sorts by alignment, so the small ones share the few pages that a fork copies. */
#define LARGE __attribute__((aligned(128)))
#define EXPORTED __attribute__((visibility("default")))
/* Declared data is reached through the GOT unless the compiler is told that it is ours. */
#define SHARED extern __attribute__((visibility("hidden")))
/* The other TLS models may call malloc on a thread's first use. This one takes from a surplus that the program needs
 * too, so the agent has 32 bytes of it in all. Other variables are PER_THREAD: see core/per_thread.h. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define BIT(number) (1ull << (number))

/* How deep the calling thread is in things that have to work even with no memory. They share one word of TLS. */
SHARED THREAD_LOCAL struct nesting {
    uint16_t lock_holds, object_walks, trace_mutes;
    bool is_in_new, has_own_descriptors;
} nesting;

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

static inline size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* Since glibc 2.32. An executable may have a copy of the variable, while glibc goes on reading its own. */
extern char __libc_single_threaded __attribute__((weak));

/* Whether the process is known to have always had one thread. */
HOT bool is_single_threaded(void) {
    return &__libc_single_threaded && __libc_single_threaded;
}
