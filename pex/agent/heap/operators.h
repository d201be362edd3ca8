/* The forms of C++'s new and delete. Each has at most three arguments, all in general registers. */
#pragma once

#include "agent/heap/heap.h"
#include "arch/trampolines.h"

/* clang-format off */
#define CXX_OPERATORS(NEW, DELETE) \
    NEW(_Znwm, "new") \
    NEW(_ZnwmRKSt9nothrow_t, "new") \
    NEW(_ZnwmSt11align_val_t, "new") \
    NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, "new") \
    NEW(_Znam, "new[]") \
    NEW(_ZnamRKSt9nothrow_t, "new[]") \
    NEW(_ZnamSt11align_val_t, "new[]") \
    NEW(_ZnamSt11align_val_tRKSt9nothrow_t, "new[]") \
    DELETE(_ZdlPv, "delete") \
    DELETE(_ZdlPvm, "delete") \
    DELETE(_ZdlPvRKSt9nothrow_t, "delete") \
    DELETE(_ZdlPvSt11align_val_t, "delete") \
    DELETE(_ZdlPvmSt11align_val_t, "delete") \
    DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, "delete") \
    DELETE(_ZdaPv, "delete[]") \
    DELETE(_ZdaPvm, "delete[]") \
    DELETE(_ZdaPvRKSt9nothrow_t, "delete[]") \
    DELETE(_ZdaPvSt11align_val_t, "delete[]") \
    DELETE(_ZdaPvmSt11align_val_t, "delete[]") \
    DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, "delete[]")
/* clang-format on */

struct new_block {
    void *block;
    bool is_booked; /* The first try failed, and a later one has been booked as the malloc that it was. */
};

/* Calls a function that may run the program's new handler, or throw. It is muted only until its first try fails. */
HOT struct new_block heap_call_new(const void *function, uintptr_t first, uintptr_t second, uintptr_t third) {
    trace_muted++;
    nesting.is_in_new = true;
    void *block = call_new(first, second, third, function);
    return (struct new_block){block, !heap_leave_new() && (!ledger_is_on || ledger_holds(block))};
}
