/* Functions whose first five bytes are hard to move, or cannot be. Each takes a number and gives one. */
#include <stdio.h>

#define FUNCTION(name, code)                                                                                           \
    long name(long, long (*)(long));                                                                                   \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" code                   \
            "\n.cfi_endproc\n.size " #name ", . - " #name "\n");

__attribute__((used)) static long variable = 7;

FUNCTION(plain, "lea 1000(%rdi), %rax; ret")
FUNCTION(short_branch, "test %edi, %edi; jz 1f; lea 1(%rdi), %rax; ret; 1: mov $-1, %rax; ret")
FUNCTION(near_branch, "test %edi, %edi; {disp32} jnz 1f; mov $5, %eax; ret; 1: mov $6, %eax; ret")
FUNCTION(short_jump, "jmp 1f; .fill 6, 1, 0x90; 1: mov %rdi, %rax; ret")
FUNCTION(relative_operand, "cmpq $7, variable(%rip); sete %al; movzbl %al, %eax; ret")
FUNCTION(calls_at_once, "push %rax; call plain; pop %rcx; ret")
FUNCTION(calls_through_register, "push %rax; inc %edi; call *%rsi; pop %rcx; ret")
FUNCTION(calls_import_at_once, "push %rax; call *labs@GOTPCREL(%rip); pop %rcx; ret")
FUNCTION(jumps_to_import, "jmp *labs@GOTPCREL(%rip)")
FUNCTION(padded, "mov %edi, %eax; ret")
__asm__("nop; nop; nop");
FUNCTION(too_short, "mov %edi, %eax; ret")
FUNCTION(calls_too_soon, "push %rax; call *%rsi; pop %rcx; ret; nop")
FUNCTION(loops_into_start, "xor %eax, %eax; 1: add $3, %rax; dec %rdi; jg 1b; ret")
FUNCTION(loops_to_start, "sub $2, %rdi; jg loops_to_start; mov %rdi, %rax; ret")
FUNCTION(counts_down, "mov %edi, %ecx; jrcxz 1f; inc %ecx; 1: mov %rcx, %rax; ret")

static long negated(long number) {
    return -number;
}

int main(void) {
    long (*functions[])(long, long (*)(long)) = {
        plain,         short_branch,           near_branch,          short_jump,      relative_operand,
        calls_at_once, calls_through_register, calls_import_at_once, jumps_to_import, padded,
        too_short,     calls_too_soon,         loops_into_start,     loops_to_start,  counts_down};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        for (long number = 0; number < 5; number++)
            printf("%ld\n", functions[i](number, negated));
    return 0;
}
