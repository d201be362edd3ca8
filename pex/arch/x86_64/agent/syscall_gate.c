/* x86-64's part of arch/syscall_gate.h. */
#include "arch/syscall_gate.h"

#include "arch/x86_64/agent/encoding.h"

SHARED void svc_gate(void);

/* To an unwinder, as in a cancellation, the stubs and the gate are a signal's frame over the address to resume at.
 * r11 is free there: `syscall` overwrites it. */
__asm__(".text\n"
        ".p2align 6\n"
        ".hidden svc_stubs, svc_gate\n"
        ".globl svc_stubs, svc_gate\n"
        "svc_stubs:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_signal_frame\n"
        "    .cfi_def_cfa rsp, 0\n"
        "    .cfi_escape 0x10, 16, 7, 0x80, 0, 0x09, 0xC0, 0x1A, 0x23, 56\n" /* rip is at (rip & -64) + 56 */
        "    .fill 1024 * 64, 1, 0xCC\n"
        "    .cfi_endproc\n"

        ".type svc_gate, @function\n"
        "svc_gate:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_signal_frame\n"
        "    .cfi_def_cfa rsp, 0\n"
        "    .cfi_register rip, r11\n"
        "    lea -128(%rsp), %rsp\n" /* Past the red zone. */
        "    .cfi_adjust_cfa_offset 128\n"
        "    pushfq\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    .cfi_rel_offset rbp, 0\n"
        "    .cfi_rel_offset rip, 8\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register rbp\n"
        "    mov %rsp, %rdi\n"
        "    and $-16, %rsp\n"
        "    call svc_count\n"
        "    mov %rbp, %rsp\n"
        "    .cfi_def_cfa_register rsp\n"
        "    .irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    .cfi_same_value rbp\n"
        "    .cfi_register rip, r11\n"
        "    popfq\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    lea 128(%rsp), %rsp\n"
        "    .cfi_adjust_cfa_offset -128\n"
        "    notrack jmp *%r11\n"
        "    .cfi_endproc\n");

void svc_write_stub(const struct syscall_point *point, uintptr_t bias, struct svc_stub *stub) {
    __builtin_memcpy(stub->code, point->code, point->code_size);
    for (const struct code_reference *each = point->references; each < point->references + point->reference_count;
         each++)
        *(displacement *)(stub->code + each->offset) = bias + each->target - (uintptr_t)(stub->code + each->base);
    stub->resume = bias + point->resume;
    uint8_t *jump = put_relative(stub->code + point->code_size, "\x4C\x8D\x1D", 3, stub->resume); /* lea, to r11 */
    put_relative(jump, &(uint8_t){JUMP}, 1, (uintptr_t)svc_gate);
    put_relative((void *)(bias + point->address), &point->opcode, 1, (uintptr_t)stub);
}

bool svc_leads_to_stub(const struct syscall_point *point, const uint8_t *code) {
    uintptr_t target = (uintptr_t)code + JUMP_SIZE + *(const displacement *)(code + 1);
    return *code == point->opcode && target - (uintptr_t)svc_stubs < sizeof svc_stubs;
}
