/* The code that the runner copies into a running job to load the agent. process/attach/inject.py drives it.
 *
 * It is position-independent, and reaches everything through a `struct attach_request`. A borrowed thread of the job
 * does no more than start a new one: the loader's locks may be held by anybody, and only a new thread can wait. */
#include "abi/attach.h"
#include "abi/thread_start.h"
#include "agent/core/kernel.h"

#define FIELD(name) [name] "i"(offsetof(struct attach_request, name))
#define START(name) [start_##name] "i"(offsetof(struct thread_start, name))

__attribute__((used)) static void stub(void) {
    __asm__(
        ".pushsection .rodata\n"
        ".globl pex_stub, pex_stub_finish_transfer, pex_stub_end\n"

        /* On the borrowed thread, with a `struct thread_start` in rdi, whose argument is the request. */
        "pex_stub:\n"
        "    push %%rbx\n"
        "    push %%rbp\n"
        "    push %%r12\n"
        "    push %%r13\n"
        "    push %%r14\n"
        "    mov %%rdi, %%r13\n"
        "    mov %c[start_argument](%%r13), %%rbx\n"
        "    call *%c[errno_location](%%rbx)\n"
        "    mov %%rax, %%rbp\n"
        "    mov (%%rbp), %%r12d\n"
        "    mov %c[start_arena](%%r13), %%r14\n"
        "    test %%r14, %%r14\n"
        "    jz 5f\n"
        "    lock incq %c[thread_count](%%r14)\n"
        "5:  lea %c[thread](%%rbx), %%rdi\n"
        "    lea %c[start_attributes](%%r13), %%rsi\n"
        "    lea 1f(%%rip), %%rdx\n"
        "    mov %%r13, %%rcx\n"
        "    call *%c[pthread_create](%%rbx)\n"
        "    test %%eax, %%eax\n"
        "    jz 0f\n"
        "    movl %[no_thread], %c[outcome](%%rbx)\n"
        "    mov %c[start_mapping](%%r13), %%rdi\n"
        "    mov %c[start_mapping_size](%%r13), %%rsi\n"
        "    mov %[munmap], %%eax\n"
        "    syscall\n"
        "    test %%r14, %%r14\n"
        "    jz 0f\n"
        "    lock decq %c[thread_count](%%r14)\n"
        "0:  mov %%r12d, (%%rbp)\n"
        "    pop %%r14\n"
        "    pop %%r13\n"
        "    pop %%r12\n"
        "    pop %%rbp\n"
        "    pop %%rbx\n"
        "    ret\n"

        /* On the new thread, with the same in rdi. */
        "1:  push %%rbx\n"
        "    push %%rbp\n"
        "    push %%rbp\n"
        "    mov %%rdi, %%rbp\n"
        "    mov %c[start_argument](%%rbp), %%rbx\n"
        "    mov %c[start_arena](%%rbp), %%rax\n"
        "    test %%rax, %%rax\n"
        "    jz 6f\n"
        "    mov %c[start_arena_slot](%%rbp), %%rcx\n"
        "    mov %%rax, %%fs:(%%rcx)\n"
        "6:  mov %[gettid], %%eax\n"
        "    syscall\n"
        "    mov %%eax, %c[tid](%%rbx)\n"
        "    mov %%eax, %c[start_tid](%%rbp)\n"
        "    mov %%fs:0x10, %%rdi\n" /* pthread_self() */
        "    call *%c[pthread_detach](%%rbx)\n"
        "    call 7f\n"
        "    lea %c[library](%%rbx), %%rdi\n"
        "    mov $2, %%esi\n" /* RTLD_NOW */
        "    call *%c[dlopen](%%rbx)\n"
        "    movq $0, %c[fork_delay](%%rbx)\n"
        "    test %%rax, %%rax\n"
        "    jz 2f\n"
        "    mov %%rax, %%rdi\n"
        "    lea %c[entry](%%rbx), %%rsi\n"
        "    call *%c[dlsym](%%rbx)\n"
        "    test %%rax, %%rax\n"
        "    jz 2f\n"
        "    lea %c[site](%%rbx), %%rdi\n"
        "    mov %%rbp, %%rsi\n"
        "    call *%%rax\n"
        "    jmp 4f\n"
        "2:  call *%c[dlerror](%%rbx)\n"
        "    mov %%rax, %%rsi\n"
        "    lea %c[library](%%rbx), %%rdi\n"
        "    mov %[longest_error], %%ecx\n"
        "3:  lodsb\n"
        "    stosb\n"
        "    test %%al, %%al\n"
        "    loopnz 3b\n"
        "    mov %[not_loaded], %%eax\n"
        "4:  mov %%eax, %c[outcome](%%rbx)\n"
        "    xor %%eax, %%eax\n"
        "    pop %%rbp\n"
        "    pop %%rbp\n"
        "    pop %%rbx\n"
        "    ret\n"

        /* A child that was forked in the middle of dlopen would have a broken loader. So the first load of the agent
         * registers a fork handler, which holds forks back until that is over, or `fork_delay` has run out. */
        "7:  push %%rbx\n"
        "    cmpq $0, %c[fork_delay](%%rbx)\n"
        "    jle 8f\n"
        "    xor %%edi, %%edi\n" /* RTLD_DEFAULT */
        "    lea 11f(%%rip), %%rsi\n"
        "    call *%c[dlsym](%%rbx)\n"
        "    test %%rax, %%rax\n"
        "    jz 8f\n"
        "    lea 10f(%%rip), %%rdi\n"
        "    xor %%esi, %%esi\n"
        "    xor %%edx, %%edx\n"
        "    xor %%ecx, %%ecx\n"
        "    call *%%rax\n"
        "8:  pop %%rbx\n"
        "    ret\n"
        "9:  lock decq %c[fork_delay](%%rdx)\n"
        "    lea 12f(%%rip), %%rdi\n"
        "    xor %%esi, %%esi\n"
        "    mov %[nanosleep], %%eax\n"
        "    syscall\n"
        "10: lea 7b(%%rip), %%rdx\n" /* The request is on the page after this one. */
        "    or $4095, %%rdx\n"
        "    inc %%rdx\n"
        "    cmpq $0, %c[fork_delay](%%rdx)\n"
        "    jg 9b\n"
        "    ret\n"
        "11: .asciz \"__register_atfork\"\n"
        "12: .quad 0, 200000\n"

        /* Stopping a thread cuts a blocked write short. This is entered in place of the return from that system
         * call, with the registers set for the rest, and returns the sum. On the stack are the count so far and the
         * registers to put back. A system call destroys rcx in any case. */
        "pex_stub_finish_transfer:\n"
        "    syscall\n"
        "    pop %%rcx\n"
        "    add %%rcx, %%rax\n"
        "    cmp %%rcx, %%rax\n"
        "    cmovl %%rcx, %%rax\n"
        "    pop %%rsi\n"
        "    pop %%rdx\n"
        "    pop %%r10\n"
        "    pop %%rcx\n"
        "    pop %%rsp\n"
        "    jmp *%%rcx\n"
        "pex_stub_end:\n"
        ".popsection\n"
        :
        : FIELD(errno_location), FIELD(pthread_create), FIELD(pthread_detach), FIELD(dlopen), FIELD(dlsym),
          FIELD(dlerror), FIELD(thread), FIELD(tid), FIELD(outcome), FIELD(entry), FIELD(library), FIELD(site),
          FIELD(fork_delay), [nanosleep] "i"(SYS_nanosleep), START(attributes), START(mapping), START(mapping_size),
          START(argument), START(arena), START(arena_slot), START(tid), [thread_count] "i"(ARENA_THREAD_COUNT),
          [munmap] "i"(SYS_munmap), [gettid] "i"(SYS_gettid), [no_thread] "i"(ATTACH_NO_THREAD),
          [not_loaded] "i"(ATTACH_NOT_LOADED), [longest_error] "i"(sizeof(((struct attach_request *)0)->library) - 1));
}
