# A C library in little, with the shapes of code that lead to a `syscall`.
.macro function name
    .p2align 4
    .globl \name
    .protected \name
    .type \name, @function
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm
    .text

function plain
    mov $110, %eax
    syscall
    ret
end plain

function retries
    mov $202, %eax
1:  xor %edx, %edx
    syscall
    jnz 1b
    ret
end retries

function only_looks_like_one
    mov $1, %ecx
    mov $0x050f, %eax
    ret
end only_looks_like_one

function bridge
    mov (%rdi), %eax
    test $8, %al
    jnz 1f
    mov %rsi, %rax
    mov 8(%rsp), %r9
    syscall
1:  ret
end bridge

function cancellable
    call bridge
    ret
end cancellable

function signal_return
    mov $15, %rax
    syscall
end signal_return

    .section .note.GNU-stack, "", @progbits
