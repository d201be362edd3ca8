/* x86-64's part of arch/cpu.h. */
#pragma once

#include <elf.h>

enum { ELF_MACHINE = EM_X86_64 };
/* The relocations that store a symbol's address: in a variable, in a PLT entry's slot, and in another of the GOT's. */
enum { RELOCATE_VARIABLE = R_X86_64_64, RELOCATE_PLT_SLOT = R_X86_64_JUMP_SLOT, RELOCATE_GOT_SLOT = R_X86_64_GLOB_DAT };

/* The thread pointer leads to glibc's thread control block. These are the indexes of the two words there that point
 * back at the block, and the offset of the flag that glibc's atomic operations test. */
enum { TCB_WORD = 0, SELF_WORD = 2, MULTIPLE_THREADS_OFFSET = 0x18 };

/* Pushes and pops so many registers, as a hook does. */
#define SAVE_REGISTERS(count)                                                                                          \
    __asm__ volatile("lea -128(%%rsp), %%rsp\n"                                                                        \
                     ".rept " #count "\n push %%rax\n .endr\n"                                                         \
                     ".rept " #count "\n pop %%rax\n .endr\n"                                                          \
                     "lea 128(%%rsp), %%rsp" ::                                                                        \
                         : "rax", "memory")

HOT uint64_t cpu_cycles(void) {
    return __builtin_ia32_rdtsc();
}

HOT void cpu_finish_earlier_work(void) {
    __asm__ volatile("lfence" : : : "memory");
}

HOT uint64_t cpu_cycles_in_order(void) {
    cpu_finish_earlier_work();
    return __builtin_ia32_rdtsc();
}

HOT uintptr_t cpu_stack_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

/* The registers that an unwinder starts from, all at one instruction. */
HOT void cpu_own_frame(uintptr_t *pc, uintptr_t *sp, uintptr_t *fp) {
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0; nop" : "=a"(*pc), "=c"(*sp), "=d"(*fp));
}

HOT char *cpu_thread_pointer(void) {
    char *pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* glibc has mixed it with a secret word of the thread's, and rotated it. */
HOT uintptr_t cpu_jump_stack_pointer(const uintptr_t *buffer) {
    enum { SP_WORD = 6, GUARD_WORD = 6, ROTATION = 17 };
    uintptr_t word = buffer[SP_WORD];
    return (word >> ROTATION | word << (64 - ROTATION)) ^ ((const uintptr_t *)cpu_thread_pointer())[GUARD_WORD];
}

/* rdsspq does nothing where there is no shadow stack. */
HOT bool cpu_has_shadow_stack(void) {
    uintptr_t pointer = 0;
    __asm__ volatile(".byte 0xF3, 0x48, 0x0F, 0x1E, 0xC8" : "+a"(pointer)); /* rdsspq %rax */
    return pointer;
}

HOT void cpu_copy(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

HOT void cpu_wipe_stack(void) {
    __asm__ volatile("lea -1024(%%rsp), %%rdi; mov $128, %%ecx; rep stosq" : : "a"(0L) : "rdi", "rcx", "memory");
}
