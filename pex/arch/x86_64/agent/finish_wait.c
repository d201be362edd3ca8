/* The rest of a wait with a time limit that pex has interrupted. process/attach/time_limits.py sends a thread here.
 *
 * The thread makes its system call with the time that is left, and goes back to the job with the job's own registers.
 * The code is position-independent: a job with no agent yet gets a copy, after that of attach_stub.c. */

__asm__(".text\n"
        ".globl pex_wait, pex_wait_polled, pex_wait_called, pex_wait_end, pex_wait_getsockopt\n"
        ".type pex_wait, @function\n"

        /* The stack holds a `_Frame` of 136 bytes, below the job's red zone of 128. */
        "pex_wait:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa_offset 264\n"
        "    .cfi_offset %rip, -256\n"

        /* A socket's limit is an option that other threads share, so the time that is left is spent in ppoll. */
        "    syscall\n"
        "pex_wait_polled:\n"
        "    test %rax, %rax\n"
        "    cmovz 72(%rsp), %rax\n" /* on_timeout */
        "    jle 1f\n"
        "    mov 16(%rsp), %rdi\n"
        "    mov 24(%rsp), %rsi\n"
        "    mov 32(%rsp), %rdx\n"
        "    mov 40(%rsp), %r10\n"
        "    mov 48(%rsp), %r8\n"
        "    mov 64(%rsp), %rax\n" /* orig_rax */

        "    syscall\n"
        "pex_wait_called:\n"
        "1:  mov 16(%rsp), %rdi\n"
        "    mov 24(%rsp), %rsi\n"
        "    mov 32(%rsp), %rdx\n"
        "    mov 40(%rsp), %r10\n"
        "    mov 48(%rsp), %r8\n"
        "    popfq\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    ret $248\n"
        "    .cfi_endproc\n"

        /* getsockopt, which leaves errno alone and meets no hook. */
        "pex_wait_getsockopt:\n"
        "    mov %rcx, %r10\n"
        "    mov $55, %eax\n"
        "    syscall\n"
        "    ret\n"
        "pex_wait_end:\n"
        ".size pex_wait, . - pex_wait\n");
