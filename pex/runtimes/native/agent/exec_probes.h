/* Following an exec that a program makes with a `syscall` instruction of its own. */
#pragma once

#include "arch/gate.h"

/* Just before such an instruction. It returns unless the call is an exec that succeeds. */
void exec_probe_pass(struct gate_registers *registers);
