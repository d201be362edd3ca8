/* Standing in for functions of the C library. A preloaded agent's definitions come before the library's. */
#pragma once

#include "agent/loader/detours.h"

struct wrapper {
    const char *name;
    void *stand_in;
    void *real;     /* The definition that comes after ours: the C library's, or another library's stand-in. */
    void *bypass;   /* While the C library's function has a detour: code that runs it without taking that. */
    void *at_entry; /* Where the detour leads, if not to `stand_in`. Without it, it is made only if `real` is there. */
    enum detour_kind detour;
} __attribute__((aligned(64))); /* The compiler spaces them so in any case, and they are walked as an array. */

SHARED struct wrapper __start_pex_wrappers[], __stop_pex_wrappers[];

/* Declares a wrapper, and opens its definition. The C library's own calls of the function do not reach it, but for tail
 * calls: so its real function must not end by jumping to another that has a wrapper. */
#define WRAPPER(result, name, parameters) WRAPPER_WITH(result, name, parameters, .detour = DETOUR_OUTER_CALLS)
/* The same, with more of its fields. */
#define WRAPPER_WITH(result, function, parameters, ...)                                                                \
    EXPORTED result function parameters;                                                                               \
    static struct wrapper function##_wrapper                                                                           \
        __attribute__((section("pex_wrappers"), used)) = {.name = #function, .stand_in = function, __VA_ARGS__};       \
    EXPORTED result function parameters

/* The next definition. Another library's constructor can call a wrapper before ours has run. */
#define NEXT(name)                                                                                                     \
    ((typeof(&name))(likely(name##_wrapper.real) ? name##_wrapper.real : wrapper_resolve(&name##_wrapper)))
/* What a wrapper calls to have the work done. */
#define REAL(name) ((typeof(&name))__atomic_load_n(&name##_wrapper.bypass, __ATOMIC_RELAXED) ?: NEXT(name))

/* An executable that takes a function's address answers for the function with its own stub, which leads back to us. */
bool is_definition(void *function);
void *wrapper_resolve(struct wrapper *wrapper);
/* Looks up every real function now: dlsym is not safe later, in a signal handler or a vfork child. */
void wrappers_resolve(void);
SHARED bool wrappers_are_preloaded;
/* NULL if there is none, or the C library lacks the function. */
const struct wrapper *wrapper_named(const char *name);
