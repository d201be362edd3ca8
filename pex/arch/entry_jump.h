/* Replacing the first instructions of any function by a jump. Unlike a `struct prologue`, which has to leave running
 * threads alone, it may take several instructions. So no thread may be among those when the jump is written. */
#pragma once

#include "arch/code.h"

/* It has to lie in executable memory, within JUMP_REACH of the function. */
struct entry_jump {
    uint8_t bypass[64];  /* Code that runs the function without taking the jump. */
    uint8_t way_out[16]; /* Where the jump leads. */
    struct patch jump;
    uint8_t original[JUMP_SIZE];
};

/* Plans for `target`, which may lie anywhere, to be entered in place of the function of this size. False if its first
 * instructions cannot be moved. */
bool entry_jump_plan(struct entry_jump *plan, const uint8_t *entry, size_t size, const void *target);
