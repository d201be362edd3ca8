/* From a system call's registers and stack to its node in the tree. */
#pragma once

#include "recorder/syscalls/counter.h"

/* What follows the tracepoint's own data in a sample. */
struct user_state {
    uint64_t abi, arg0, fp, sp, pc, stack_size;
    char stack[]; /* And after it, how much of it could be read. */
};

/* By the first `size` bytes of the stack. These give NO_NODE if there is no room. */
int32_t stack_node(struct counter *counter, const struct counted_task *task, uint32_t number,
                   const struct user_state *user, size_t size);
int32_t stack_node_unseen(struct counter *counter, const struct counted_task *task, uint32_t number);
