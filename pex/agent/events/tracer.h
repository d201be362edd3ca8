/* Tracers, which replace a function only in a session that needs it.
 *
 * A tracer, unlike an interposer, is not exported. The objects' imports are pointed at it once a trace asks for its
 * events, so no other session pays for it, and the program's own allocator or sanitizer keeps its place. It stays in
 * when the trace is over. A function that has an interposer cannot have a tracer too. */
#pragma once

#include "agent/events/trace.h"
#include "agent/loader/detours.h"

/* Among a tracer's kinds, this has it put in for a session that times SQL statements, trace or not. */
#define FOR_STATEMENTS BIT(63)

/* This is among the wanted kinds while the heap is sampled, when some tracers are not needed. */
#define WHILE_SAMPLING BIT(62)

#define LOCK_KINDS (BIT(EVENT_LOCK) | BIT(EVENT_UNLOCK) | BIT(EVENT_WAIT) | BIT(EVENT_HOLD))

struct tracer {
    const char *name;
    void *replacement;
    void *real;
    uint64_t kinds;
    /* The tracers of files, sockets and forks get detours too, as interposers do. */
    void *bypass;
    enum detour_kind detour;
    /* A sanitizer intercepts the function. The tracer runs at a detour alone, so the sanitizer sees the true caller. */
    bool goes_below;
    /* While the heap is sampled: the tracer may end in a jump to the function, unmuted; or it is not put in at all. */
    bool has_shortcut, is_needless;
    void *above; /* Notes the caller for `tracer_caller`, and jumps on to the sanitizer. */
} __attribute__((aligned(64)));

SHARED struct tracer __start_pex_tracers[], __stop_pex_tracers[];

long tracer_pass_on(const void *lock, long b, long c, long d, const void *caller, const struct tracer *tracer);
SHARED bool tracers_note_callers;
const void *tracer_noted_caller(const void *lock);
/* In the tracer of a function whose first argument is this lock: the code that called it, even through a sanitizer. */
#define tracer_caller(lock)                                                                                            \
    ((unlikely(tracers_note_callers) ? tracer_noted_caller(lock) : NULL) ?: __builtin_return_address(0))

/* Declares the tracer of a function, which is put in for any of these kinds of event, and opens its definition. */
#define TRACER(kinds, result, name, parameters) TRACER_WITH(DETOUR_OUTER_CALLS, kinds, result, name, parameters)
#define TRACER_WITH(detour, kinds, result, name, parameters)                                                           \
    static result traced_##name parameters;                                                                            \
    static struct tracer name##_tracer;                                                                                \
    static long above_##name(const void *a, long b, long c, long d) {                                                  \
        return tracer_pass_on(a, b, c, d, __builtin_return_address(0), &name##_tracer);                                \
    }                                                                                                                  \
    static struct tracer name##_tracer __attribute__((section("pex_tracers"), used)) = {                               \
        #name,  traced_##name, NULL,  kinds, NULL,                                                                     \
        detour, false,         false, false, (kinds) & ~LOCK_KINDS ? NULL : above_##name};                             \
    static result traced_##name parameters

#define UNTRACED(name)                                                                                                 \
    ((typeof(&traced_##name))(__atomic_load_n(&name##_tracer.bypass, __ATOMIC_RELAXED) ?: name##_tracer.real))

uint64_t tracers_wanted_kinds(void);
/* Finds the real function among the exported ones, unless it is known. */
void tracer_resolve(struct tracer *tracer, bool may_be_gone);

/* Puts the wanted tracers into the objects that have been loaded since the last time, or for a new trace into all. */
void tracers_patch_got(void);
