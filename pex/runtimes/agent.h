/* The interface through which the agent drives each runtime in its job.
 *
 * Native code is a runtime that every job has. The others are managed: their code runs in an engine, such as an
 * interpreter, which is itself native code. A job may hold several. Hooks call `agent/calls` directly, so no counted
 * call passes through this interface. Every operation but `hook` and `unhook` may be NULL. */
#pragma once

#include <sys/types.h>

#include "abi/syscall_slots.h"
#include "agent/core/agent.h"
#include "agent/sql/callers.h"

enum { NOT_LOCKED = -1 };

struct runtime {
    /* An address in the engine's code. NULL if the job has no such engine, or `pgm` asks for it as native code. */
    const void *(*detect)(void);
    /* Puts the hooks in, or arranges for that once the engine starts. `running` says that the job is being attached
     * to. Returns whether the runtime has taken the job on. */
    bool (*hook)(bool running);
    /* Takes the hooks out, and ends the statistics that they kept. The caller holds `lock`, if the runtime has one. */
    void (*unhook)(void);
    /* Keeps managed code from running while a job changes sessions. Returns a token for `unlock`, or NOT_LOCKED if the
     * job has no engine that is ready to be hooked. */
    int (*lock)(void);
    void (*unlock)(int token);
    /* Called in the child of a fork. */
    void (*forked)(void);

    /* Called when libraries have been loaded. `running` says that other threads may be in their code. */
    void (*loaded)(bool running);
    /* These two bracket a dlopen. `mark` is an address on the caller's stack. */
    void (*before_dlopen)(const char *path, const void *mark);
    void (*after_dlopen)(const void *mark);

    /* The native hooks ask these two of the leading runtime: whether its hooks are counting, and to count all its
     * functions because `pgm` has turned out to name only libraries. */
    bool (*is_counting)(void);
    void (*count_everything)(bool may_wait);

    /* Whether an address is in code that the runtime's hooks have added to the job. Takes no lock. */
    bool (*is_hook)(const void *address);

    /* How well a procedure serves as an SQL statement's caller. NO_CALLER leaves it to the next runtime. */
    enum sql_caller_rank (*rank_sql_caller)(enum procedure_kind kind, const struct procedure_names *names);

    /* The calling thread's present heap site, or 0 to leave that to the next runtime. `caller` is the return address of
     * the allocator's call, or NULL. See agent/heap/sites.h. It must not allocate. */
    uint32_t (*heap_site)(const void *caller);
    /* The site that has called one of the frames on the thread's stack of counted calls, or 0 if it cannot tell. */
    uint32_t (*heap_site_of_callers)(const struct frame *frame);
    /* Called before a block is taken off the books while sampling, as the runtime may not see that free itself. */
    void (*before_sampled_free)(void);

    /* For a trace: adds the engine to `engine_locks`, if the job has loaded it. */
    void (*find_locks)(void);
    /* For counting system calls. The first returns an address in the engine's code, or 0 if its stacks cannot be read.
     * The second adds the managed frames of the thread that the engine knows as `tid`, and is false if there are none.
     * It may run in a signal handler. */
    uintptr_t (*prepare_stacks)(void);
    bool (*read_stack)(pid_t tid, struct call_slot *call);

    /* The rest serve attach/release.c, and run while all other threads are stopped. */
    bool (*is_at_work)(void); /* A thread is in the runtime's part of the agent, though not marked as busy. */
    void (*restore_code)(void);
    bool (*release_memory)(void);   /* False if a thread that cannot be seen may still need the memory. */
    bool (*holds_procedures)(void); /* The job still has pointers to the agent's procedures. */
};

enum { MOST_RUNTIMES = 4 };

/* Native code comes last, and a NULL follows it. */
SHARED const struct runtime *const runtimes[MOST_RUNTIMES + 1];
SHARED const struct runtime native_runtime;

#define FOR_EACH_RUNTIME(each) for (const struct runtime *const *each##_at = runtimes, *each; (each = *each##_at++);)

/* Calls an operation of each runtime that has it. */
#define RUNTIMES_CALL(operation, ...)                                                                                  \
    FOR_EACH_RUNTIME (called) {                                                                                        \
        if (called->operation)                                                                                         \
            called->operation(__VA_ARGS__);                                                                            \
    }

/* Whether an operation gives this answer for some runtime. */
#define SOME_RUNTIME(operation, answer)                                                                                \
    ({                                                                                                                 \
        bool is_found = false;                                                                                         \
        FOR_EACH_RUNTIME (asked) {                                                                                     \
            is_found = is_found || (asked->operation && asked->operation() == (answer));                               \
        }                                                                                                              \
        is_found;                                                                                                      \
    })

/* The managed runtime whose hooks start and stop the threads' clocks, or NULL if that falls to the native hooks. */
SHARED const struct runtime *leading_runtime;

/* The memory that holds the lock which an engine's threads take in turn to run its code, as Python's GIL. */
SHARED struct global_lock { uintptr_t start, size; } global_lock;

HOT bool is_global_lock(uintptr_t address) {
    return address - global_lock.start < global_lock.size;
}

struct lock_wait;

/* An engine builds its own locks from the C library's. A trace records only real waits for those, under these names. */
SHARED const struct engine_locks {
    const struct engine_locks *next;
    uintptr_t code, code_size;
    const char *condition_name;
    /* Says for which of the engine's locks the calling thread is about to wait on the semaphore. */
    void (*describe_wait)(const void *semaphore, struct lock_wait *wait);
    /* Fills in the lines at which the calling thread's innermost frames are, for a `struct pending_wait`. */
    void (*find_lines)(uint16_t *lines);
} * engine_locks;

/* NULL unless the address is in an engine's code. */
HOT const struct engine_locks *engine_locks_at(const void *address) {
    const struct engine_locks *locks = engine_locks;
    while (locks && (uintptr_t)address - locks->code >= locks->code_size)
        locks = locks->next;
    return locks;
}

/* Hooks a job that is starting. A managed runtime decides later whether the job is selected, by its script's name. */
void runtimes_hook_at_launch(bool is_selected);
/* Takes out the hooks of the runtimes that need no lock for it. */
void runtimes_unhook_lock_free(void);
