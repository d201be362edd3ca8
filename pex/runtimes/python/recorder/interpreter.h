/* A job's CPython, as seen from outside. */
#pragma once

#include "runtimes/python/common/python.h"
#include "runtimes/recorder.h"

enum request_key { WSGI_METHOD, WSGI_SCRIPT, WSGI_PATH, ASGI_METHOD, ASGI_PATH, REQUEST_KEYS };

enum { GENERATIONS = 4 };

struct module_search {
    uint64_t keys, searched; /* The table of sys.modules, and how far it has been read. */
    uint64_t found;
};

struct interpreter {
    struct python python;
    struct store *store; /* Where its functions are recorded. */
    uint32_t job;
    const struct image *image;
    uint64_t runtime_size;                 /* Of _PyRuntime. */
    uint64_t evaluator_from, evaluator_to; /* The C function that runs bytecode. */
    uint64_t readings;                     /* How many times a stack has been read. */
    struct map codes;                      /* By address. See code.c. */
    struct map states;                     /* Thread states, by the thread's own id. */
    struct map kinds;                      /* By the address of a type. See types.h. */
    struct asyncio {                       /* See asyncio.c. */
        struct module_search module;
        bool is_found; /* The rest is known. */
        uint64_t future_size, running_tasks;
        uint64_t set;                       /* Of weak references to all tasks. 0 where each thread has a ring. */
        uint64_t loop_at, ring_at, node_at; /* Offsets in a thread state, and in a task. */
    } asyncio;
    struct greenlets { /* See greenlets.c. */
        struct module_search module;
        unsigned tries; /* How often the garbage collector's lists were not found. */
        struct generation {
            uint64_t head, newest; /* The latter is the last object when the list was last searched. */
        } generations[GENERATIONS];
        uint64_t searches;
        uint32_t *neighbours; /* Hashes of the pairs of objects that were lately at the lists' ends. */
        struct map known;     /* By address. */
    } greenlets;
    struct module_search trio;
    struct {                            /* See requests.c. */
        uint64_t indexes[REQUEST_KEYS]; /* Where in its dict each key was last found. */
        struct map names;               /* By hash: those that have been given out. */
        struct application {
            uint64_t code, argument_at; /* The latter is an offset in the frame. */
            bool is_wsgi, in_cell;
        } latest; /* The one that served the latest request. */
    } requests;
};

/* `detect` and `forget` of runtimes/recorder.h. */
void *interpreter_find(struct space *space, struct job_entry *job);
void interpreter_forget(void *interpreter);

/* The module of that name in the thread state's interpreter, or 0 if it has not been imported yet. */
uint64_t interpreter_module(const struct interpreter *interpreter, uint64_t state, const char *name,
                            struct module_search *search);

/* The address of the thread's innermost frame, or 0 if it runs no Python. `state` remembers its thread state, and is
 * looked for only if `may_search`. */
uint64_t interpreter_top_frame(struct interpreter *interpreter, pid_t tid, uint64_t *state, bool may_search);
