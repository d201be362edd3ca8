/* x86-64's part of arch/allocator_gate.h. */
#include "arch/allocator_gate.h"

#include "arch/x86_64/agent/gate_macros.h"

#define TEXT(token) #token
#define NUMBER(macro) TEXT(macro)

__asm__(".set .Lstub_count, " NUMBER(ALLOCATOR_STUB_COUNT));

__asm__(".text\n"
        "gate_function allocator_gate\n"
        "    .cfi_def_cfa_offset 16\n"
        "    gate_push rax, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "    mov %rsp, %rdi\n"
        "    call allocator_call\n"
        "    gate_pop rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11\n"
        "    lea 16(%rsp), %rsp\n"
        "    .cfi_def_cfa_offset 8\n"
        "    ret\n"
        "    .cfi_endproc\n"

        "gate_function allocator_stubs\n"
        "    .set .Lnumber, 0\n"
        "    .rept .Lstub_count\n"
        "    push $.Lnumber\n"
        "    .cfi_def_cfa_offset 16\n"
        "    jmp allocator_gate\n"
        "    .p2align 4\n"
        "    .cfi_def_cfa_offset 8\n"
        "    .set .Lnumber, .Lnumber + 1\n"
        "    .endr\n"
        "    .cfi_endproc\n");
