/* x86-64's part of arch/signals.h. */
#include "arch/signals.h"

#include "arch/cpu.h"

__asm__(".text\n"
        "    nop\n"
        ".hidden signal_return\n"
        ".globl signal_return\n"
        "signal_return:\n"
        "    movq $15, %rax\n"
        "    syscall\n");

ucontext_t *signal_context_at(const void **slot) {
    return (ucontext_t *)(slot + 1);
}

const void *context_program_counter(const ucontext_t *context) {
    return (const void *)context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t context_stack_pointer(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RSP];
}

void context_registers(const ucontext_t *context, uint64_t *registers) {
    static const uint8_t ORDER[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t at = 0; at < COUNT_OF(ORDER); at++)
        registers[at] = context->uc_mcontext.gregs[ORDER[at]];
}

/* The frame begins with the handler's return address, just below the context, and runs to the stack's end. */
void signal_leave_stack(int number, siginfo_t *about, ucontext_t *context, signal_handler *handler) {
    enum { RED_ZONE = 128, VECTOR_ALIGNMENT = 64 };
    char *frame = (char *)context - sizeof(void *), *end = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    ptrdiff_t shift = ((context->uc_mcontext.gregs[REG_RSP] - RED_ZONE) & -VECTOR_ALIGNMENT) - (intptr_t)end;
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((char *)context->uc_mcontext.fpregs + shift);
    /* The stack pointer must stay here until the copy is whole, as the next signal would overwrite the frame. */
    cpu_copy(frame + shift, frame, end - frame);
    __asm__ volatile("mov %0, %%rsp; jmp *%1"
                     :
                     : "r"(frame + shift), "r"(handler), "D"(number), "S"((char *)about + shift),
                       "d"((char *)context + shift), "a"(0)
                     : "memory");
    __builtin_unreachable();
}
