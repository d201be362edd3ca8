/* Standing in for functions of the C library. A preloaded agent's definitions come before the library's. */
#pragma once

#include "core/agent.h"

struct wrapper {
    const char *name;
    void *stand_in;
    void *real;
} __attribute__((aligned(32))); /* The compiler spaces them so in any case, and they are walked as an array. */

/* Declares a wrapper, and opens its definition. */
#define WRAPPER(result, name, parameters)                                                                              \
    EXPORTED result name parameters;                                                                                   \
    static struct wrapper name##_wrapper __attribute__((section("pex_wrappers"), used)) = {#name, name, NULL};         \
    EXPORTED result name parameters

/* Another library's constructor can call a wrapper before ours has run. */
#define REAL(name)                                                                                                     \
    ((typeof(&name))(likely(name##_wrapper.real) ? name##_wrapper.real : wrapper_resolve(&name##_wrapper)))

/* An executable that takes a function's address answers for the function with its own stub, which leads back to us. */
bool is_definition(void *function);
void *wrapper_resolve(struct wrapper *wrapper);
/* Looks up every real function now: dlsym is not safe later, in a signal handler or a vfork child. */
void wrappers_resolve(void);
SHARED bool wrappers_are_preloaded;
/* NULL if there is none, or the C library lacks the function. */
const struct wrapper *wrapper_named(const char *name);
