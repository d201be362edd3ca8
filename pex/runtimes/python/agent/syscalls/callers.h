/* The Python frames of the thread that is making a system call: `prepare_stacks` and `read_stack` of runtimes/agent.h.
 */
#pragma once

#include "abi/syscall_slots.h"
#include "runtimes/agent.h"

uintptr_t python_callers_prepare(void);
bool python_callers_add(pid_t tid, struct call_slot *call);
