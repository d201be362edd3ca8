/* What the files that write x86-64 instructions share. */
#pragma once

#include "arch/code.h"

enum { JUMP = 0xE9, SHORT_JUMP = 0xEB, SHORT_JUMP_SIZE = 2 };
/* AMD's processors fetch code in blocks of this size, and can see half of a store that lies across two. */
enum { FETCH_BLOCK = 32 };

typedef int32_t __attribute__((aligned(1), may_alias)) displacement;

/* Writes an instruction that ends with its distance from `target`. Returns its end. */
static inline uint8_t *put_relative(void *code, const void *opcode, size_t opcode_size, uintptr_t target) {
    uint8_t *end = (uint8_t *)code + opcode_size + sizeof(displacement);
    __builtin_memcpy(code, opcode, opcode_size);
    ((displacement *)end)[-1] = target - (uintptr_t)end;
    return end;
}

/* Compares without memcmp, which a sanitizer watches. */
static inline bool begins_with(const uint8_t *code, const void *bytes, size_t size) {
    const volatile uint8_t *wanted = bytes;
    while (size && code[size - 1] == wanted[size - 1])
        size--;
    return !size;
}

static inline size_t left_in_block(const uint8_t *address) {
    return FETCH_BLOCK - (uintptr_t)address % FETCH_BLOCK;
}
