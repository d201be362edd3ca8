/* x86-64's part of arch/registers.h. */
#pragma once

#include <asm/perf_regs.h>

/* DWARF's register numbers. The column of the return address serves as the program counter. */
enum { DWARF_ARG0 = 5, DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16, REGISTER_COUNT = 17 };
/* A bit for each register that a function keeps for its caller: rbx, rbp and r12 to r15. */
enum { CALLEE_SAVED = 1 << 3 | 1 << DWARF_FP | 0xF << 12 };
/* The number of columns in libgcc's `struct frame_state`. */
enum { LIBGCC_COLUMNS = 18 };
/* Where a call leaves its return address, from the stack pointer before the call. */
enum { RETURN_ADDRESS_OFFSET = -8 };
enum { SYSCALL_INSTRUCTION_SIZE = 2 };

/* Values for a perf event's `sample_regs_user`. PERF_SYSCALL_REGISTERS gives arg0, FP, SP and PC, in that order. */
#define PERF_PC (1 << PERF_REG_X86_IP)
#define PERF_SYSCALL_REGISTERS (1 << PERF_REG_X86_DI | 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | PERF_PC)
#define PERF_ALL_REGISTERS (((2ull << PERF_REG_X86_IP) - 1) | 0xFFull << PERF_REG_X86_R8)
/* DWARF's number for each of PERF_ALL_REGISTERS, in the kernel's order. */
#define PERF_REGISTER_ORDER 0, 3, 2, 1, 4, 5, DWARF_FP, DWARF_SP, DWARF_PC, 8, 9, 10, 11, 12, 13, 14, 15

/* The program's registers, as `gate_enter` saves them below the return address. */
struct gate_registers {
    long r11, arg3, arg5, arg4, arg0, arg1, arg2, rcx, flags, number, thunk, hook;
};

/* The program's registers, as `svc_gate` saves them. Its stack pointer is just past the end. */
struct saved_registers {
    uint64_t fp, pc, arg3, arg5, arg4, arg0, arg1, arg2, rcx, number, flags;
    uint8_t red_zone[128];
};

/* The program's registers, as an allocator's stub saves them below the return address. */
struct allocator_registers {
    uintptr_t arguments[6], result, r10, r11, padding, stub_number;
};
