/* The functions that libpexrecorder.so exports, for binding.py. Those that return a number return 0, or an errno. */
#include <errno.h>
#include <signal.h>

#include "recorder/core/recorder.h"

SHARED const struct recorder_type SAMPLER_TYPE, SYSCALL_COUNTER_TYPE, KERNEL_EVENT_READER_TYPE;

static const struct recorder_type *const TYPES[] = {
    [SAMPLER] = &SAMPLER_TYPE,
    [SYSCALL_COUNTER] = &SYSCALL_COUNTER_TYPE,
    [KERNEL_EVENT_READER] = &KERNEL_EVENT_READER_TYPE,
};

/* A process is in one session at a time, so it has at most one recorder of each kind. */
static bool is_in_use[COUNT_OF(TYPES)];

/* `allocate` ends the thread that calls it when memory runs out. */
static void note_out_of_memory(void *recorder) {
    ((struct recorder *)recorder)->store.header->remarks |= OUT_OF_MEMORY;
}

static void *run(void *argument) {
    struct recorder *recorder = argument;
    pthread_cleanup_push(note_out_of_memory, recorder);
    recorder->type->run(recorder);
    pthread_cleanup_pop(false);
    return NULL;
}

/* The thread takes no signals, which are Python's. */
static int start_thread(struct recorder *recorder) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&recorder->thread, NULL, run, recorder);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_setname_np(recorder->thread, recorder->type->thread_name);
    return error;
}

static int open_and_run(struct recorder *recorder, const struct recorder_config *config) {
    int error;
    pthread_cleanup_push(note_out_of_memory, recorder);
    if ((error = recorder->type->open(recorder, config) ?: start_thread(recorder)))
        recorder->type->close(recorder);
    pthread_cleanup_pop(false);
    return error;
}

static void release(struct recorder *recorder) {
    tasks_clear(&recorder->tasks);
    tree_clear(&recorder->tree);
    pool_close(&recorder->pool);
    store_close(&recorder->store);
    __atomic_clear(&is_in_use[recorder->kind], __ATOMIC_RELEASE);
    free(recorder);
}

/* Tries whether the kernel allows the perf events of that kind of recorder. */
EXPORTED int pex_recorder_probe(enum recorder_kind kind, const struct recorder_config *config) {
    return TYPES[kind]->probe ? TYPES[kind]->probe(config) : ENOTSUP;
}

EXPORTED int pex_recorder_start(enum recorder_kind kind, const struct recorder_config *config,
                                struct recorder **started) {
    struct recorder *recorder = calloc(1, TYPES[kind]->size);
    if (!recorder)
        return ENOMEM;
    if (__atomic_test_and_set(&is_in_use[kind], __ATOMIC_ACQUIRE)) {
        free(recorder);
        return EBUSY;
    }
    recorder->kind = kind;
    recorder->type = TYPES[kind];
    int error = store_open(&recorder->store, config->store);
    if (!error && *config->pool)
        error = pool_open(&recorder->pool, config->pool, config->cycles_per_ns);
    if ((error = error ?: open_and_run(recorder, config)))
        release(recorder);
    else
        *started = recorder;
    return error;
}

/* Follows a job and all that it goes on to start. For a recorder that reads inherited perf events, pid 0 is the next
 * program that the calling thread spawns. The sampler needs the job's start time, `born`, to tell it from a later
 * process, and `is_new` tells it that all that the job has used so far belongs to the collection. */
EXPORTED int pex_recorder_follow(struct recorder *recorder, pid_t pid, uint64_t born, bool is_new) {
    int error;
    pthread_cleanup_push(note_out_of_memory, recorder);
    error = recorder->type->follow(recorder, pid, born, is_new);
    pthread_cleanup_pop(false);
    return error;
}

/* This also closes the descriptors of the files that the jobs ran, so build the collection first. */
EXPORTED void pex_recorder_end(struct recorder *recorder) {
    __atomic_store_n(&recorder->is_ending, true, __ATOMIC_RELAXED);
    pthread_join(recorder->thread, NULL);
    recorder->type->close(recorder);
    release(recorder);
}
