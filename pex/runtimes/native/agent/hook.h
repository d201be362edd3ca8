/* The native hooks: a thread enters or leaves a function. A frame's mark is the address of its return address. */
#pragma once

#include "agent/calls/calls.h"
#include "runtimes/native/agent/module.h"

HOT enum hook_kind hook_kind(const struct hook *hook) {
    return hook->kind & (BIT(EXIT_SHIFT) - 1);
}

struct route {
    const void *stub; /* NULL to leave the return address as it is. */
    const void *body;
};

/* For the gate. */
struct route native_enter(struct hook *hook, const void **slot);
void native_leave(const void **slot);
void native_end_interruptions(struct thread *thread);

/* For the agent's own replacements. Returns the thread, held, if it counts; give it back with `native_release`. */
struct thread *native_hold(const void *slot);
void native_release(struct thread *thread);
