/* x86-64's part of arch/code.h. */
#pragma once

/* The size of the jump that a patch point takes, and how far from its target it may safely lie. */
enum { JUMP_SIZE = 5, JUMP_REACH = 1 << 30 };

HOT bool code_follows_direct_call(const uint8_t *return_address) {
    return return_address[-JUMP_SIZE] == 0xE8;
}
