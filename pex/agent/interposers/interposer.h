/* Interposers, which replace functions of the C library. A preloaded agent's definitions come before the library's. */
#pragma once

#include "agent/loader/detours.h"

struct interposer {
    const char *name;
    void *replacement;
    void *real;   /* The definition that comes after ours: the C library's, or another library's replacement. */
    void *bypass; /* While the C library's function has a detour: code that runs it without taking that. */
    /* Where the detour leads, if not to `replacement`. Without this, a detour is made only if `real` is there. */
    void *at_entry;
    enum detour_kind detour;
    bool goes_below;    /* See INTERPOSER_BELOW. */
    bool is_unexported; /* Programs look for the function to learn whether the C library has it, so the GOT is patched.
                         */
} __attribute__((aligned(64))); /* The compiler spaces them so in any case, and they are walked as an array. */

SHARED struct interposer __start_pex_interposers[], __stop_pex_interposers[];

/* Declares an interposer, and opens its definition. The C library's own calls of the function do not reach it, but for
 * tail calls: so its real function must not end by jumping to another that has an interposer. */
#define INTERPOSER(result, name, parameters) INTERPOSER_WITH(result, name, parameters, .detour = DETOUR_OUTER_CALLS)
/* As INTERPOSER, with more of the interposer's fields. */
#define INTERPOSER_WITH(result, function, parameters, ...)                                                             \
    EXPORTED result function parameters;                                                                               \
    static struct interposer function##_interposer                                                                     \
        __attribute__((section("pex_interposers"), used)) = {.name = #function, .replacement = function, __VA_ARGS__}; \
    EXPORTED result function parameters
/* As INTERPOSER, for a function that a sanitizer intercepts and that has work to do after the call. The exported name
 * leads on by a jump, and the definition, `at_entry_NAME`, runs at the detour. So the sanitizer sees the true caller.
 */
#define INTERPOSER_BELOW(kind, result, name, parameters, arguments)                                                    \
    static result at_entry_##name parameters;                                                                          \
    INTERPOSER_WITH(result, name, parameters, .at_entry = at_entry_##name, .detour = kind, .goes_below = true) {       \
        return name##_interposer.bypass ? NEXT(name) arguments : at_entry_##name arguments;                            \
    }                                                                                                                  \
    static result at_entry_##name parameters

/* The next definition. Another library's constructor can call an interposer before ours has run. */
#define NEXT(name)                                                                                                     \
    ((typeof(&name))(likely(name##_interposer.real) ? name##_interposer.real : interposer_resolve(&name##_interposer)))
/* What an interposer calls to have the work done. */
#define REAL(name) ((typeof(&name))__atomic_load_n(&name##_interposer.bypass, __ATOMIC_RELAXED) ?: NEXT(name))

/* An executable that takes a function's address answers for the function with its own stub, which leads back to us. */
bool is_definition(void *function);
/* Whether `real` is a sanitizer's interceptor, and goes on to the version of the function that would get a detour. */
bool is_intercepted(const char *name, const void *real);
void *interposer_resolve(struct interposer *interposer);
/* Looks up every real function now: dlsym is not safe later, in a signal handler or a vfork child. */
void interposers_resolve(void);
SHARED bool interposers_are_preloaded;
/* NULL if there is none, or the C library lacks the function. */
const struct interposer *interposer_named(const char *name);
