/* Lending the agent's stacks to threads, for one piece of work at a time.
 *
 * The agent's slow work runs on them, with signals blocked. */
#include "agent/core/own_stack.h"

#include "agent/core/kernel.h"
#include "arch/gate.h"
#include "arch/trampolines.h"

enum { MOST_KEPT = 4 };

/* A stack in use is not listed, so a fork or a nested call needs no care. They are mapped rather than static, since a
 * leak checker would take the stale pointers in a static one for references. */
static char *idle_stacks[MOST_KEPT];

static char *take_idle(void) {
    char *stack = NULL;
    for (size_t at = 0; at < MOST_KEPT && !stack; at++)
        stack = __atomic_exchange_n(&idle_stacks[at], NULL, __ATOMIC_ACQUIRE);
    return stack;
}

char *own_stack_take(void) {
    return take_idle() ?: lazy_pages(OWN_STACK_SIZE);
}

void own_stack_give_back(char *stack) {
    for (size_t at = 0; at < MOST_KEPT; at++)
        if (__atomic_compare_exchange_n(&idle_stacks[at], &(char *){NULL}, stack, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return;
    KERNEL(munmap, stack, OWN_STACK_SIZE);
}

/* A handler must not run meanwhile. It could jump away with the stack, or scan from there to its thread's. And if the
 * caller is on a signal stack, the kernel would take that for unused, and put the new frame over the caller's. */
void own_stack_run(void (*work)(void *), void *argument) {
    uint64_t blocked = kernel_block_signals();
    char *stack = own_stack_take();
    if (stack) {
        call_on_stack(work, argument, 0, gate_keep_vectors, stack + OWN_STACK_SIZE);
        own_stack_give_back(stack);
    } else {
        gate_keep_vectors(work, argument);
    }
    kernel_restore_signals(blocked);
}

void own_stacks_unmap(void) {
    for (char *stack; (stack = take_idle());)
        KERNEL(munmap, stack, OWN_STACK_SIZE);
}
