/* Registers by their roles: PC is the program counter, SP the stack pointer and FP the frame pointer. `number` and
 * `arg0` to `arg5` are a system call's number and arguments. */
#pragma once

#include "agent/core/agent.h"

#include ARCH_HEADER(registers.h)
