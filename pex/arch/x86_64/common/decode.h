/* Decoding x86-64 instructions: their lengths, where they lead, and their general registers and memory operands. */
#pragma once

#include <stddef.h>

#include "abi/instructions.h"

enum { LONGEST_INSTRUCTION = 15 };
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* Reads no byte past the instruction, nor more than `size`, which is at least 1. What is unknown takes one byte. */
void decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out);
