/* Computes in assembler that has no unwinding rules, and that uses the frame pointer's register for its own ends. */
#include "spin.h"

void bare_outer(void);

__asm__(".text\n"
        ".type bare_inner, @function\n"
        "bare_inner: mov $200000, %ebp\n"
        "1: dec %ebp\n"
        "   jnz 1b\n"
        "   ret\n"
        ".size bare_inner, . - bare_inner\n"
        ".type bare_outer, @function\n"
        "bare_outer: push %rbp\n"
        "   push %rbx\n"
        "   call bare_inner\n"
        "   pop %rbx\n"
        "   pop %rbp\n"
        "   ret\n"
        ".size bare_outer, . - bare_outer\n");

KEPT void calls_assembler(void) {
    REPEAT(300, 10) bare_outer();
}

int main(void) {
    calls_assembler();
    return (int)sink;
}
