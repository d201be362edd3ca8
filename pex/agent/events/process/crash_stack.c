/* A signal stack of the agent's for each thread that has none. The program is told that the thread still has none. */
#include "agent/events/process/crash_stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "agent/events/tracer.h"

/* A signal frame takes up to 12 KB. Pages are touched only when a signal arrives. */
enum { STACK_SIZE = 64 * 1024, RED_ZONE = 128, VECTOR_ALIGNMENT = 64 };

bool crash_stacks_exist;
static pthread_key_t stack_key;

static bool is_ours(const stack_t *stack) {
    return crash_stacks_exist && stack->ss_size == STACK_SIZE && stack->ss_sp == pthread_getspecific(stack_key);
}

/* The key has been cleared by now. */
static void thread_ended(void *pages) {
    stack_t now = {0};
    KERNEL(sigaltstack, NULL, &now);
    if (now.ss_sp != pages || KERNEL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        KERNEL(munmap, pages, STACK_SIZE);
}

static void make_key(void) {
    crash_stacks_exist = pthread_key_create(&stack_key, thread_ended) == 0;
}

void crash_stack_provide(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stack_t now = {0};
    if (KERNEL(sigaltstack, NULL, &now) < 0 || !(now.ss_flags & SS_DISABLE))
        return;
    pthread_once(&once, make_key);
    if (!crash_stacks_exist)
        return;
    long pages = (long)pthread_getspecific(stack_key)
                     ?: KERNEL(mmap, 0, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t ours = {.ss_sp = (void *)pages, .ss_size = STACK_SIZE};
    if (pages > 0 && pthread_setspecific(stack_key, (void *)pages) == 0)
        KERNEL(sigaltstack, &ours, NULL);
}

bool crash_stack_was_entered(const ucontext_t *context) {
    uintptr_t start = (uintptr_t)context->uc_stack.ss_sp;
    return (uintptr_t)context - start < STACK_SIZE && context->uc_mcontext.gregs[REG_RSP] - start > STACK_SIZE &&
           is_ours(&context->uc_stack);
}

/* The frame begins with the handler's return address, just below the context, and runs to the stack's end. */
void crash_stack_leave(int number, siginfo_t *about, ucontext_t *context, signal_handler *handler) {
    char *frame = (char *)context - sizeof(void *), *end = (char *)context->uc_stack.ss_sp + STACK_SIZE;
    ptrdiff_t shift = ((context->uc_mcontext.gregs[REG_RSP] - RED_ZONE) & -VECTOR_ALIGNMENT) - (intptr_t)end;
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((char *)context->uc_mcontext.fpregs + shift);
    char *moved = frame + shift;
    size_t size = end - frame;
    /* The stack pointer must stay here until the copy is whole, as the next signal would overwrite the frame. */
    __asm__ volatile("rep movsb" : "+D"(moved), "+S"(frame), "+c"(size) : : "memory");
    __asm__ volatile("mov %0, %%rsp; jmp *%1"
                     :
                     : "r"((char *)context + shift - sizeof(void *)), "r"(handler), "D"(number),
                       "S"((char *)about + shift), "d"((char *)context + shift), "a"(0)
                     : "memory");
    __builtin_unreachable();
}

TRACER(EVERY_TRACE, int, sigaltstack, (const stack_t *stack, stack_t *former)) {
    int result = UNTRACED(sigaltstack)(stack, former);
    if (result == 0 && former && is_ours(former))
        *former = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
