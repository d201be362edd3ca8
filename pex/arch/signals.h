/* Signal actions and signal frames, as the kernel lays them out. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "arch/syscalls.h"

typedef void signal_handler(int number, siginfo_t *about, void *context);

enum { HAS_RESTORER = 0x04000000 };

struct kernel_action {
    signal_handler *handler;
    uint64_t flags, restorer, mask;
};

static inline long kernel_sigaction(int number, const struct kernel_action *action, struct kernel_action *former) {
    return KERNEL(rt_sigaction, number, action, former, sizeof action->mask);
}

/* A restorer: the code that a handler returns to. Debuggers and unwinders know a signal frame by its very bytes. */
SHARED const char signal_return[];

/* Where the kernel has put the context, if a handler's return address is at `slot`. */
ucontext_t *signal_context_at(const void **slot);
const void *context_program_counter(const ucontext_t *context);
uintptr_t context_stack_pointer(const ucontext_t *context);
/* Stores the interrupted code's registers in the order of DWARF's numbers. */
void context_registers(const ucontext_t *context, uint64_t *registers);
/* Moves the frame of the signal that is being handled from the signal stack to the stack that it interrupted, and goes
 * on in `handler` as if the kernel had called that there. */
_Noreturn void signal_leave_stack(int number, siginfo_t *about, ucontext_t *context, signal_handler *handler);
