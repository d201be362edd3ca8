/* Recording the calls of allocators' functions. Nothing here may touch a vector register or errno. */
#include "runtimes/native/agent/heap/allocators/calls.h"

#include "agent/heap/operators.h"

LARGE struct followed followed_functions[ALLOCATOR_STUB_COUNT];

/* What a call asks for. */
struct request {
    void *old, **result;
    size_t size, extra;
    bool has_buffer;
};

HOT struct request request_of(struct allocator_name name, const uintptr_t *argument) {
    struct request request = {.size = 1};
    argument += name.family->first_argument;
    for (const char *letter = name.function->arguments; *letter; letter++, argument++)
        if (*letter == 's')
            request.size = __builtin_mul_overflow(request.size, *argument, &request.size) ? SIZE_MAX : request.size;
        else if (*letter == 'b')
            request.old = (void *)*argument;
        else if (*letter == 'p')
            request.size = round_up(*argument, PAGE);
        else if (*letter == 'x')
            request.extra = *argument;
        else if (*letter == 'z')
            request.has_buffer = *argument;
        else if (*letter != '-' && (request.result = (void **)*argument) && *letter == 'r')
            request.old = *request.result;
    return request;
}

HOT bool takes_only_size(const struct allocator_function *function) {
    return function->arguments[0] == 's' && !function->arguments[1];
}

HOT uintptr_t call_real(const struct followed *followed, const uintptr_t *a) {
    typedef uintptr_t function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    return ((function *)followed->real)(a[0], a[1], a[2], a[3], a[4], a[5]);
}

static size_t size_of_string(const volatile char *string) {
    size_t size = 1;
    while (*string++)
        size++;
    return size;
}

/* The program may have been given any aligned address within one of mimalloc's blocks. */
static bool free_visited(const void *heap, const void *area, char *block, size_t size, void *label) {
    (void)heap, (void)area;
    char *given = block;
    while (given && given < block + size && !ledger_holds(given))
        given += (uintptr_t)given & -(uintptr_t)given;
    trace_muted--;
    heap_freeing(label, given < block + size ? given : block);
    trace_muted++;
    return true;
}

static __attribute__((noinline)) void free_heap(const struct followed *followed, uintptr_t heap) {
    bool (*visit_blocks)(uintptr_t heap, bool all, typeof(free_visited) *visit, const void *argument);
    if ((visit_blocks = followed->visit_blocks) && heap)
        MUTED(visit_blocks(heap, true, free_visited, followed->name.function->label));
}

static __attribute__((noinline)) uintptr_t allocate(const struct followed *followed, const uintptr_t *arguments,
                                                    const void *caller) {
    const struct allocator_function *function = followed->name.function;
    struct request request = request_of(followed->name, arguments);
    struct heap_release release = heap_may_free(request.old);
    struct new_block made = function->action == THROWS
                                ? heap_call_new(followed->real, arguments[0], arguments[1], arguments[2])
                                : (struct new_block){(void *)MUTED(call_real(followed, arguments)), false};
    void *block = made.block;
    uintptr_t result = (uintptr_t)block;
    bool is_freed = block || !request.size;
    switch (function->action) {
    case ALWAYS_FREES:
        is_freed = true;
        break;
    case RESIZES:
        is_freed = block;
        break;
    case EXTENDS:
        block = (is_freed = result >= request.size) ? request.old : NULL;
        request.size += is_freed && result - request.size < request.extra ? result - request.size : request.extra;
        break;
    case STORES:
        block = (is_freed = !(int)result) ? *request.result : NULL;
        break;
    case COPIES_STRING:
        if (request.has_buffer)
            return result;
        request.size = block ? size_of_string(block) : 0;
        break;
    }
    heap_freed_if(is_freed, function->label, release);
    if (!made.is_booked)
        heap_allocated_by(caller, function->label, block, request.size);
    return result;
}

void allocator_call(struct allocator_registers *registers) {
    const struct followed *followed = &followed_functions[registers->stub_number];
    const uintptr_t *arguments = registers->arguments;
    const void *caller = *(void **)(registers + 1);
    enum allocator_action action = followed->name.function->action;
    bool is_inner = trace_muted || !heap_is_wanted();
    if (action == FREES || action == DESTROYS_HEAP) {
        if (action == FREES && heap_is_wanted())
            heap_freeing(followed->name.function->label, (void *)arguments[0]);
        else if (!is_inner)
            free_heap(followed, arguments[0]);
        MUTED(call_real(followed, arguments));
    } else if (!is_inner && action == ALLOCATES && takes_only_size(followed->name.function)) {
        void *block = (void *)MUTED(call_real(followed, arguments));
        size_t size = arguments[followed->name.family->first_argument];
        registers->result = (uintptr_t)heap_allocated_by(caller, followed->name.function->label, block, size);
    } else if (!is_inner) {
        registers->result = allocate(followed, arguments, caller);
    } else if (!(registers->result = call_real(followed, arguments))) {
        heap_leave_new();
    }
}
