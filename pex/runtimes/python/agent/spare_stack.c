/* More C stack for a thread that has used half of its own. */
#include "runtimes/python/agent/spare_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/core/files.h"
#include "arch/trampolines.h"

enum { SMALLEST = 16 << 20, LARGEST = 1 << 30 };
/* Under `ulimit -v` a stack takes one part in so many, down to this size. */
enum { PARTS_FOR_STACK = 32, SMALLEST_UNDER_LIMIT = 2 << 20 };

/* This record lies at the top of the stack that it describes. */
struct spare_stack {
    _Alignas(16) char *bottom;
    size_t size;
};

PER_THREAD struct stack_zone stack_reserve = {0, UINTPTR_MAX};
/* One stack is kept, for a loop that calls across the boundary again and again. */
static struct spare_stack *unused_stack;

extern void *__libc_stack_end;

/* The C library opens /proc/self/maps to measure the first thread's stack. The arguments lie above `__libc_stack_end`,
 * and take at most a quarter of the limit. */
static struct stack_zone lower_half_of_stack(void) {
    struct rlimit limit = {0};
    KERNEL(getrlimit, RLIMIT_STACK, &limit);
    size_t size = limit.rlim_cur < LARGEST ? limit.rlim_cur : LARGEST;
    void *bottom = (char *)__libc_stack_end - size;
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom < size && KERNEL(gettid) == KERNEL(getpid) &&
        has_other_threads())
        return (struct stack_zone){(uintptr_t)bottom, size / 2};
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return (struct stack_zone){0};
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return (struct stack_zone){(uintptr_t)bottom, size / 2};
}

bool spare_stack_is_needed(void) {
    struct stack_zone *reserve = per_thread(stack_reserve);
    if (!reserve)
        return true;
    if (reserve->size == UINTPTR_MAX)
        *reserve = lower_half_of_stack();
    /* With a margin, since the caller asked from a little higher up and is about to ask again. */
    return (uintptr_t)__builtin_frame_address(0) - reserve->start < reserve->size + PAGE;
}

struct spare_stack *spare_stack_take(void) {
    if (!per_thread(stack_reserve))
        return NULL;
    struct spare_stack *stack = unused_stack;
    unused_stack = NULL;
    if (stack)
        return stack;
    struct rlimit limit = {0}, memory = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    KERNEL(getrlimit, RLIMIT_STACK, &limit);
    size_t wanted = clamp(limit.rlim_cur < LARGEST ? 2 * limit.rlim_cur : LARGEST, SMALLEST, LARGEST);
    size_t size = round_up(clamp(memory.rlim_cur / PARTS_FOR_STACK, SMALLEST_UNDER_LIMIT, wanted), PAGE);
    long bottom =
        KERNEL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (bottom < 0)
        return NULL;
    KERNEL(madvise, bottom, size, MADV_RANDOM); /* As `kernel_map` marks the agent's memory. */
    KERNEL(mprotect, bottom, PAGE, PROT_NONE);
    stack = (struct spare_stack *)(bottom + size) - 1;
    *stack = (struct spare_stack){(char *)bottom, size};
    return stack;
}

void spare_stack_unmap(void) {
    if (unused_stack)
        KERNEL(munmap, unused_stack->bottom, unused_stack->size);
    unused_stack = NULL;
}

PyObject *spare_stack_run(struct spare_stack *stack, frame_evaluator *evaluate, void *state, void *frame,
                          int throwing) {
    struct stack_zone *reserve = per_thread(stack_reserve), before = *reserve;
    *reserve = (struct stack_zone){(uintptr_t)stack->bottom, stack->size / 2};
    PyObject *result = call_on_stack(state, frame, throwing, evaluate, stack);
    *reserve = before;
    spare_stack_unmap();
    unused_stack = stack;
    return result;
}
