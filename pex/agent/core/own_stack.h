/* Stacks of the agent's own for its slow work, as a thread or a signal handler may have little of its stack left. */
#pragma once

enum { OWN_STACK_SIZE = 64 * 1024 };

/* Runs work that may call the C library, keeping the vector registers. Unwinders follow it back to the caller's stack.
 * Signals wait until it has returned, so it must neither exec nor change the signal mask for good. */
void own_stack_run(void (*work)(void *), void *argument);
/* Lends the lowest address of such a stack, or NULL. Signals must be blocked until it has been given back. */
char *own_stack_take(void);
void own_stack_give_back(char *stack);
/* Unmaps the stacks that are not in use. */
void own_stacks_unmap(void);
