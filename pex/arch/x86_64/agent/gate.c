/* The assembly between a program's code and the native hooks. */
#include "arch/gate.h"

#include <cpuid.h>

#include "arch/x86_64/agent/gate_macros.h"

#define TEXT(token) #token
#define NUMBER(macro) TEXT(macro)

__attribute__((used)) LARGE const void *gate_returns[STUB_COUNT];
__attribute__((used)) uint32_t gate_saves_extended_state;

void gate_prepare(void) {
    unsigned a, b, c = 0, d;
    __get_cpuid(1, &a, &b, &c, &d);
    gate_saves_extended_state = c & bit_OSXSAVE;
}

__asm__(".macro gate_restore\n"
        "    gate_pop r11, r10, r9, r8, rdi, rsi, rdx, rcx\n"
        "    gate_restore_flags\n"
        ".endm\n"

        ".text\n"
        /* gate_quick.c leads to the next two, with `struct gate_registers` on the stack. */
        "gate_function gate_enter_fully\n"
        "    .cfi_def_cfa_offset 104\n"
        "    mov 88(%rsp), %rdi\n"
        "    lea 96(%rsp), %rsi\n"
        "    call native_enter\n"
        "    mov %rdx, 88(%rsp)\n"
        "    mov %rax, %rcx\n"
        "    call gate_begin_sample\n"
        "    test %rcx, %rcx\n"
        "    jz 1f\n"
        "    .cfi_remember_state\n"
        "    mov %rcx, 96(%rsp)\n"
        "    gate_restore\n"
        "    gate_go_by_stub\n"
        "1:  .cfi_restore_state\n"
        "    gate_restore\n"
        /* A job with a leak checker always comes this way. A saved pointer that was left here could hide a leak. */
        "    .irp offset, 8, 24, 32, 40, 48, 56, 64, 72, 80\n"
        "    movq $0, -\\offset(%rsp)\n"
        "    .endr\n"
        "    gate_go_to_body\n"
        "    .cfi_endproc\n"

        "gate_function gate_return\n"
        "    ret\n"
        "    .cfi_endproc\n"

        "gate_function gate_leave_fully\n"
        "    .cfi_def_cfa_offset 88\n"
        "    lea 80(%rsp), %rdi\n"
        "    call native_leave\n"
        "    call gate_begin_sample\n"
        "    gate_restore\n"
        "    ret\n"
        "    .cfi_endproc\n"

        "gate_function gate_keep_vectors\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register rbp\n"
        "    sub $2752, %rsp\n"
        "    and $-64, %rsp\n"
        "    mov %rdi, %rcx\n"
        "    mov %rsi, %rdi\n"
        "    cmpl $0, gate_saves_extended_state(%rip)\n"
        "    je 1f\n"
        "    xor %edx, %edx\n"
        "    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n"
        "    mov %rdx, \\offset(%rsp)\n"
        "    .endr\n"
        "    mov $0xE7, %eax\n" /* x87, SSE, AVX and AVX-512 */
        "    xsave64 (%rsp)\n"
        "    call *%rcx\n"
        "    mov $0xE7, %eax\n"
        "    xor %edx, %edx\n"
        "    xrstor64 (%rsp)\n"
        "    jmp 2f\n"
        "1:  fxsave64 (%rsp)\n"
        "    call *%rcx\n"
        "    fxrstor64 (%rsp)\n"
        "2:  leave\n"
        "    .cfi_def_cfa rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"

        /* One unwind rule covers all the stubs, so exceptions and debuggers pass straight through them. A stub has no
         * frame, but an unwinder tells frames apart by their CFA, so it claims one of 8 bytes. The true return address
         * is where the stub's own push reads it: at 10 past its start, plus the displacement at 6 past its start. */
        "gate_function gate_stubs\n"
        "    .cfi_def_cfa rsp, 8\n"
        "    .cfi_escape 0x14, 7, 1\n" /* rsp = CFA - 8 */
        "    .cfi_escape 0x10, 16, 13, 0x80, 0, 0x09, 0xF0, 0x1A, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10\n"
        "    .set .Lstub, 0\n"
        "    .rept " NUMBER(STUB_COUNT) "\n"
                                        "    call *-16(%rsp)\n"
                                        "    push gate_returns + .Lstub(%rip)\n"
                                        "    .byte 0xE9\n"
                                        "    .long gate_leave - . - 4\n"
                                        "    int3\n"
                                        "    .set .Lstub, .Lstub + 8\n"
                                        "    .endr\n"
                                        "    .cfi_endproc\n"
                                        ".size gate_stubs, . - gate_stubs\n");
