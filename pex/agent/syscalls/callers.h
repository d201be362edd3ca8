/* The stack from which a system call is being made. */
#pragma once

#include <sys/types.h>

#include "abi/syscall_slots.h"
#include "arch/registers.h"

/* Fills in the call's frames, as far as they can be told. In the child of a vfork, `managed_tid` is its parent's. */
void callers_find(const struct saved_registers *saved, pid_t managed_tid, struct call_slot *call);
/* False if there is no memory. `callers_find` needs it, and that the thread has its per-thread variables. */
bool callers_prepare(void);
