/* The processor's primitives that C has no words for. */
#pragma once

#include "agent/core/agent.h"

HOT uint64_t cpu_cycles(void);
/* Reads the cycle counter only after all earlier instructions have finished. */
HOT uint64_t cpu_cycles_in_order(void);
/* Lets no later instruction start until all earlier ones have finished. */
HOT void cpu_finish_earlier_work(void);
HOT uintptr_t cpu_stack_pointer(void);
HOT char *cpu_thread_pointer(void);
/* The stack pointer that a `longjmp` to this buffer of glibc's would set. */
HOT uintptr_t cpu_jump_stack_pointer(const uintptr_t *buffer);
/* Whether the processor checks the thread's returns against a shadow stack. */
HOT bool cpu_has_shadow_stack(void);
/* A memcpy that uses no vector register, and that no sanitizer watches. */
HOT void cpu_copy(void *to, const void *from, size_t size);
/* Zeroes the kilobyte below the stack pointer. */
HOT void cpu_wipe_stack(void);

/* Keeps the compiler from drawing on what it knows of a variable's value. */
#define HIDE_VALUE(variable) __asm__("" : "+r"(variable))

#include ARCH_HEADER(cpu.h)
