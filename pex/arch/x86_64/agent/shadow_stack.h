/* Shadow stacks (Intel CET), under which a return to anywhere but the place of its call ends the job. */
#pragma once

#include "agent/core/kernel.h"
#include "agent/interposers/interposer.h"

/* The loader turns it on before any constructor runs. A running job that has one is never attached to. */
static inline bool shadow_stack_is_on(void) {
    enum { SHADOW_STACK_STATUS = 0x5005, SHADOW_STACK = 1 };
    uint64_t features = 0;
    return interposers_are_preloaded && KERNEL(arch_prctl, SHADOW_STACK_STATUS, &features) == 0 &&
           features & SHADOW_STACK;
}
