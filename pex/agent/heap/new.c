/* Tracers for C++'s new and delete. Every form has at most three arguments, all in general registers. */
#include <unwind.h>

#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "arch/trampolines.h"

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

/* Once its malloc has failed it is muted no more, and a later try is recorded as a malloc. */
HOT void *allocate(const char *name, new_function *function, size_t size, uintptr_t second, uintptr_t third) {
    if (!heap_is_wanted() || trace_muted)
        return function(size, second, third);
    trace_muted++;
    nesting.is_in_new = true;
    void *block = call_new(size, second, third, function);
    return heap_leave_new() ? heap_allocated(name, block, size) : block;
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

NEW(_Znwm, "new")
NEW(_ZnwmRKSt9nothrow_t, "new")
NEW(_ZnwmSt11align_val_t, "new")
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, "new")
NEW(_Znam, "new[]")
NEW(_ZnamRKSt9nothrow_t, "new[]")
NEW(_ZnamSt11align_val_t, "new[]")
NEW(_ZnamSt11align_val_tRKSt9nothrow_t, "new[]")

DELETE(_ZdlPv, "delete")
DELETE(_ZdlPvm, "delete")
DELETE(_ZdlPvRKSt9nothrow_t, "delete")
DELETE(_ZdlPvSt11align_val_t, "delete")
DELETE(_ZdlPvmSt11align_val_t, "delete")
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, "delete")
DELETE(_ZdaPv, "delete[]")
DELETE(_ZdaPvm, "delete[]")
DELETE(_ZdaPvRKSt9nothrow_t, "delete[]")
DELETE(_ZdaPvSt11align_val_t, "delete[]")
DELETE(_ZdaPvmSt11align_val_t, "delete[]")
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, "delete[]")
