/* The rules that lead from a frame's registers to its caller's. */
#pragma once

#include "arch/registers.h"
#include "runtimes/native/common/fde.h"

/* CFA is DWARF's canonical frame address: the stack pointer before the call. */
enum rule_kind { UNCHANGED, UNDEFINED, SAVED_AT_CFA, IS_CFA, IN_REGISTER, SAVED_AT_EXPRESSION, IS_EXPRESSION };

struct rule {
    uint8_t kind, source; /* The register of IN_REGISTER. */
    int32_t offset;       /* What is added; or where in `expressions` the expression's length is. */
};

struct rules {
    struct rule cfa, registers[REGISTER_COUNT];
    bool is_signal_frame;
    bool switches_stacks;             /* The rest holds only until it has done so. */
    uint64_t function, function_size; /* The function's start, and its size or 0. */
    const struct section *expressions;
};

/* Works out the rules at an address of the entry's function. It allocates nothing, and takes about 2 KB of stack. */
bool cfi_rules(const struct entry *entry, uint64_t address, struct rules *rules);
