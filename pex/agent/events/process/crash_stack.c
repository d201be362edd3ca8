/* A signal stack of the agent's for each thread that has none. The program is told that the thread still has none. */
#include "agent/events/process/crash_stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "agent/events/tracer.h"

/* A signal frame takes up to 12 KB. Pages are touched only when a signal arrives. */
enum { STACK_SIZE = 64 * 1024 };

static bool crash_stacks_exist;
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
    return (uintptr_t)context - start < STACK_SIZE && context_stack_pointer(context) - start > STACK_SIZE &&
           is_ours(&context->uc_stack);
}

TRACER(EVERY_TRACE, int, sigaltstack, (const stack_t *stack, stack_t *former)) {
    int result = UNTRACED(sigaltstack)(stack, former);
    if (result == 0 && former && is_ours(former))
        *former = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
