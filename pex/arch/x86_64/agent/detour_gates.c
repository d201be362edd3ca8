/* The x86-64 code between a detour's jump and its replacement. */
#include "agent/waits/waits.h"
#include "arch/detour.h"
#include "arch/x86_64/agent/encoding.h"
#include "arch/x86_64/agent/gate_macros.h"

_Static_assert(offsetof(struct detour, prologue.bypass) == 24, "The gates know the offsets up to the bypass.");
_Static_assert(offsetof(struct detour, gate) == 144 && offsetof(struct detour, busy_bits) == 160, "So do the markers.");

/* lea DETOUR(%rip), %r11; notrack jmp *MARKER(%r11) */
void detour_write_stub(struct detour *detour) {
    uint8_t *jump = put_relative(detour->stub, "\x4C\x8D\x1D", 3, (uintptr_t)detour);
    __builtin_memcpy(jump, "\x3E\x41\xFF\xA3", 4);
    *(displacement *)(jump + 4) = offsetof(struct detour, marker);
}

/* Each gate is entered as the function would be, with the detour in r11. */
__asm__(".text\n"
        ".hidden gate_of_all_calls, gate_of_outer_calls, gate_of_outer_io, gate_of_other_namespace, gate_of_no_calls\n"
        ".globl gate_of_all_calls, gate_of_outer_calls, gate_of_outer_io, gate_of_other_namespace, gate_of_no_calls\n"

        /* An inner call has its return address in the library. Both ways to `2` set the carry flag for one. */
        ".type gate_of_outer_calls, @function\n"
        "gate_of_outer_calls:\n"
        "    .cfi_startproc\n"
        "    mov (%rsp), %r10\n"
        "    sub 8(%r11), %r10\n"
        "    cmp 16(%r11), %r10\n"
        "    jmp 2f\n"

        /* A callback that ends by jumping to the function also returns into the library, and for file I/O is counted
         * nowhere else. But the library's own calls of those functions are direct ones, to itself. */
        "gate_of_outer_io:\n"
        "    mov (%rsp), %r10\n"
        "    sub 8(%r11), %r10\n"
        "    cmp 16(%r11), %r10\n"
        "    jae gate_of_all_calls\n"
        "    mov (%rsp), %r10\n"
        "    cmpb $0xE8, -5(%r10)\n"
        "    jne gate_of_all_calls\n"
        "    movslq -4(%r10), %r10\n"
        "    add (%rsp), %r10\n"
        "    sub 8(%r11), %r10\n"
        "    cmp 16(%r11), %r10\n"
        "2:  jnc gate_of_all_calls\n"
        "gate_of_no_calls:\n"
        "    add $24, %r11\n"
        "    notrack jmp *%r11\n"
        "gate_of_all_calls:\n"
        "    notrack jmp *(%r11)\n"
        "    .cfi_endproc\n"
        ".size gate_of_outer_calls, . - gate_of_outer_calls\n"

        ".type gate_of_other_namespace, @function\n"
        "gate_of_other_namespace:\n"
        "    .cfi_startproc\n"
        "    push %rax\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    push %r11\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    push 24(%rsp)\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    call detour_call_for_other_namespace\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size gate_of_other_namespace, . - gate_of_other_namespace\n");

static __attribute__((used)) void note_blocking(const struct detour *detour, const long *arguments) {
    waits_note_call(detour->wait_rule, arguments);
}

/* A marker is entered as a gate is. It keeps every argument, and rax for a variadic function. */
__asm__(".text\n"
        ".hidden marker_of_call\n"
        ".globl marker_of_call\n"
        "gate_function marker_of_lock\n"
        "    mov 160(%r11), %r10d\n"
        "    test %r10d, (%rdi)\n"
        "    jnz marker_of_call\n"
        "    notrack jmp *144(%r11)\n"
        "marker_of_call:\n"
        "    gate_push rax, r10, r11, r9, r8, rcx, rdx, rsi, rdi\n"
        "    mov %r11, %rdi\n"
        "    mov %rsp, %rsi\n"
        "    call note_blocking\n"
        "    gate_pop rdi, rsi, rdx, rcx, r8, r9, r11, r10, rax\n"
        "    notrack jmp *144(%r11)\n"
        "    .cfi_endproc\n"
        ".size marker_of_lock, . - marker_of_lock\n");
