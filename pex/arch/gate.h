/* The assembly between a program's code and the native hooks. It keeps every register and the flags. */
#pragma once

#include "arch/registers.h"

/* A hooked function is called from a stub, so that it returns there. Each return address has a stub of its own, for
 * good. So the program gets back to the right address whatever it does with its stacks, and however we misread them. */
#define STUB_COUNT 131072
enum { STUB_SIZE = 16 };

SHARED const char gate_stubs[];
SHARED const void *gate_returns[STUB_COUNT];

/* A thunk pushes its hook and calls this. */
SHARED void gate_enter(void);

/* A body that only returns. */
SHARED const char gate_return[];

HOT struct gate_registers *gate_registers_at(const void **slot) {
    return (struct gate_registers *)slot - 1;
}

HOT bool gate_is_stub(const void *address) {
    return (uintptr_t)address - (uintptr_t)gate_stubs < STUB_COUNT * STUB_SIZE;
}

HOT const void *gate_true_address(const void *address) {
    return gate_is_stub(address) ? gate_returns[((const char *)address - gate_stubs) / STUB_SIZE] : address;
}

/* The linker defines these around the agent's code. */
SHARED const char __ehdr_start[], __etext[];

/* In a stub, an interposer, a tracer or any other code of the agent's. */
HOT bool is_in_agent(const void *address) {
    return (const char *)address >= __ehdr_start && (const char *)address < __etext;
}

/* The agent is built to use general registers only. Work that calls the C library goes through this, which takes
 * 2.8 KB of the stack. `own_stack_run` spares the program that. */
SHARED void gate_keep_vectors(void (*work)(void *), void *argument);
void gate_prepare(void);

/* Functions for calibrating the hooks. The hooked ones push `sample_hook`, `sample_outer_hook` and
 * `sample_caller_hook`.
 *
 * The sample does a dozen cycles of work, as the smallest functions that are not inlined do. The processor runs those
 * alongside the hook, so an empty sample would find a cost that no real function shows.
 *
 * The hooked forms go the way a patched function does: a jump, the thunk, the gate, and a jump back. The callers call
 * `sample_plain` at once, the hooked one as x86_64/patching/prologue.py does for a call that it has moved. */
typedef uint64_t sample_function(uint64_t);
SHARED sample_function sample_plain, sample_hooked, sample_tail_calling, sample_caller, sample_hooked_caller;
SHARED const char sample_moved[], sample_moved_call[];
