/* A recorder: one thread of the runner with its own store, tree and task table. Recorders share nothing, so they run
 * side by side and none waits for another. */
#pragma once

#include "abi/recorder.h"
#include "recorder/core/pool.h"
#include "recorder/core/tree.h"

/* The context of all that a recorder does. Each kind's own context begins with it. */
struct recorder {
    enum recorder_kind kind;
    const struct recorder_type *type;
    struct store store;
    struct tree tree;
    struct task_table tasks;
    struct pool pool;
    struct path path; /* Scratch space for the stack that is being counted. */
    pthread_t thread;
    bool is_ending;
};

/* A kind of recorder. api.c has the table of them. The functions that return a number return 0, or an errno. */
struct recorder_type {
    const char *thread_name;
    size_t size; /* Of the kind's own context, which starts zeroed. */
    /* Tries whether the kernel allows this kind's perf events. NULL if only `open` can tell. */
    int (*probe)(const struct recorder_config *config);
    /* The store and the pool are open by now. */
    int (*open)(struct recorder *recorder, const struct recorder_config *config);
    /* The recorder's thread. It returns once the session has stopped, or `recorder_is_ending`. */
    void (*run)(struct recorder *recorder);
    /* Called from other threads. See `pex_recorder_follow`. */
    int (*follow)(struct recorder *recorder, pid_t pid, uint64_t born, bool is_new);
    /* Frees what the kind holds, after its thread has ended or `open` has failed. */
    void (*close)(struct recorder *recorder);
};

static inline bool recorder_is_ending(const struct recorder *recorder) {
    return __atomic_load_n(&recorder->is_ending, __ATOMIC_RELAXED);
}

static inline enum session_state recorder_session_state(const struct recorder *recorder) {
    return __atomic_load_n(&recorder->store.header->state, __ATOMIC_ACQUIRE);
}
