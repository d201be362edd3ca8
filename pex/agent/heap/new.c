/* Tracers for C++'s new and delete. */
#include <unwind.h>

#include "agent/events/tracer.h"
#include "agent/heap/operators.h"

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);

bool heap_leave_new(void) {
    bool was_in_new = nesting.is_in_new;
    nesting.is_in_new = false;
    trace_muted -= was_in_new;
    return was_in_new;
}

/* The personality of `call_new`. It asks nothing of the unwinder, which is the program's and not the agent's. */
__attribute__((used)) _Unwind_Reason_Code new_personality(int version, _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        heap_leave_new();
    return _URC_CONTINUE_UNWIND;
}

HOT void *allocate(const char *name, new_function *function, size_t size, uintptr_t second, uintptr_t third) {
    if (!heap_is_wanted() || trace_muted)
        return function(size, second, third);
    struct new_block made = heap_call_new(function, size, second, third);
    return made.is_booked ? made.block : heap_allocated(name, made.block, size);
}

#define NEW(symbol, name)                                                                                              \
    TRACER(HEAP_KINDS, void *, symbol, (size_t size, uintptr_t second, uintptr_t third)) {                             \
        return allocate(name, UNTRACED(symbol), size, second, third);                                                  \
    }

#define DELETE(symbol, name)                                                                                           \
    TRACER(HEAP_KINDS, void, symbol, (void *block, uintptr_t second, uintptr_t third)) {                               \
        heap_freeing(name, block);                                                                                     \
        trace_muted++;                                                                                                 \
        UNTRACED(symbol)(block, second, third);                                                                        \
        trace_muted--;                                                                                                 \
    }

CXX_OPERATORS(NEW, DELETE)

/* std::get_new_handler and std::set_new_handler. An allocator's own `new` asks one of them once it has failed. */
TRACER(HEAP_KINDS, void *, _ZSt15get_new_handlerv, (void)) {
    heap_leave_new();
    return UNTRACED(_ZSt15get_new_handlerv)();
}

TRACER(HEAP_KINDS, void *, _ZSt15set_new_handlerPFvvE, (void *handler)) {
    heap_leave_new();
    return UNTRACED(_ZSt15set_new_handlerPFvvE)(handler);
}
