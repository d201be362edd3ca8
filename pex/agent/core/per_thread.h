/* Variables of which each thread has its own copy, and which take none of the C library's static TLS.
 *
 * A library that is loaded late takes its static TLS from a surplus of about 1,600 bytes, which the program may need.
 * So a thread has one word there: the distance from these variables' initial values to its copies. The copies are made
 * when it first writes one. That takes no lock, calls no library and keeps errno, so a signal handler may do it. */
#pragma once

#include "agent/core/agent.h"
#include "arch/cpu.h"

/* Declares a per-thread variable, with its initial value. Reach it only through the macros below. */
#define PER_THREAD __attribute__((section("pex_per_thread")))

/* 0 while the thread has no copies. */
SHARED THREAD_LOCAL uintptr_t per_thread_offset;

/* Returns the new `per_thread_offset`, or 0 if there is no memory. */
uintptr_t per_thread_allocate(void);

HOT void *per_thread_shifted(const volatile void *variable, uintptr_t offset) {
    uintptr_t address = (uintptr_t)variable;
    HIDE_VALUE(address); /* The compiler must not take the sum for an address within the variable. */
    return (void *)(address + offset);
}

HOT void *per_thread_writable(const volatile void *variable) {
    uintptr_t offset = per_thread_offset;
    return likely(offset) || (offset = per_thread_allocate()) ? per_thread_shifted(variable, offset) : NULL;
}

/* A pointer for reading the calling thread's value. It costs one load, and never allocates. */
#define per_thread_peek(variable) ((const typeof(variable) *)per_thread_shifted(&(variable), per_thread_offset))
/* A pointer to the calling thread's copy, or NULL if there is no memory for one. */
#define per_thread(variable) ((typeof(variable) *)per_thread_writable(&(variable)))

/* Is given the offset of one thread's copies, for `per_thread_shifted`. */
typedef void per_thread_visitor(uintptr_t offset);
/* Has `release` called for an ended thread's copies before they are reused. It must be as safe as the allocation. */
void per_thread_on_reuse(per_thread_visitor *release);
/* Visits the copies of all threads, ended ones too. No other thread may be inside the agent. */
void per_thread_visit_all(per_thread_visitor *visit);
