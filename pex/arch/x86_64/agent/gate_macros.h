/* The assembler's macros that the two parts of the gate share. */
#pragma once

__asm__(".macro gate_function name\n"
        "    .p2align 6\n"
        "    .hidden \\name\n"
        "    .globl \\name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        "    .cfi_startproc\n"
        ".endm\n"

        /* A compiler that can see the callee keeps values in any register that the callee leaves alone. */
        ".macro gate_push registers:vararg\n"
        "    .irp register, \\registers\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro gate_pop registers:vararg\n"
        "    .irp register, \\registers\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        ".endm\n"
        ".macro gate_save_flags\n"
        "    gate_push rax\n"
        "    lahf\n"
        "    seto %al\n"
        "    gate_push rax\n"
        ".endm\n"
        ".macro gate_restore_flags\n"
        "    gate_pop rax\n"
        "    add $127, %al\n"
        "    sahf\n"
        "    gate_pop rax\n"
        ".endm\n"

        /* Above the saved registers lie the way back to the thunk, the hook and the return address. The last two become
         * the body and the stub, and are then read from below the stack pointer, where the kernel puts no signal frame.
         * Every call is matched by a return, so the processor goes on predicting returns. */
        ".macro gate_go_by_stub\n"
        "    ret $16\n"
        ".endm\n"
        ".macro gate_go_to_body\n"
        "    ret $8\n"
        ".endm\n");
