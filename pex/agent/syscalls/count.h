/* Counting one system call, just before it is made. */
#pragma once

#include "agent/core/agent.h"

/* As svc_gate saves them. The program's stack pointer is just past the end. */
struct saved_registers {
    uint64_t rbp, rip, r10, r9, r8, rdi, rsi, rdx, rcx, rax, flags;
    uint8_t red_zone[128];
};

/* Makes the tables that counting needs. False if there is no memory. */
bool count_prepare(void);
void count_begin(void);
void svc_count(const struct saved_registers *saved);
