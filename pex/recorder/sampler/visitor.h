/* A visitor: a thread that is bound to one processor, and copies the managed stack of a thread that runs there.
 *
 * That thread stands still while the visitor has its processor, so the visitor does nothing but copy. Naming the frames
 * is left to the sampler.
 *
 * A visit counts as neither CPU time nor wait. */
#pragma once

#include "recorder/core/memory.h"
#include "recorder/core/store.h"
#include "runtimes/recorder.h"

enum { MOST_COPIES = 32, ANY_PROCESSOR = -1 };

/* A thread that receives visits. A visitor can still be on its way to one that has left, so hosts are reused and not
 * freed. */
struct host {
    pthread_mutex_t lock; /* Held while a stack is copied, and while `target` changes. */
    struct target {
        const struct runtime_reader *reader; /* NULL while there is no thread. */
        const void *engine;
        uint64_t state;
        int memory;
        pid_t tid;
    } target;
    uint64_t made, taken; /* The visitors make copies and the sampler takes them, in order. */
    struct visit {
        uint64_t began_ns, ended_ns;
        struct stack_copy stack;
    } visits[MOST_COPIES];
    struct host *next_free;
};

struct visitor {
    struct visitor *next;
    struct store *store;
    pthread_t thread;
    int processor;
    int alarms;         /* An epoll instance. Each entry but `bell` is a perf event, and points to its host. */
    int bell;           /* An eventfd that sends the visitor to `asked`. */
    struct host *asked; /* NULL ends the visitor. */
    struct memory memory;
};

/* The list's visitor for that processor, which is started if need be. For a processor that the caller may not use, it
 * is one that stays on the caller's own. NULL if none can be started. */
struct visitor *visitor_for(struct visitor **list, struct store *store, int processor);
void visitor_ask(struct visitor *visitor, struct host *host);

uint64_t visitors_cpu_ns(const struct visitor *list);
void visitors_end(struct visitor **list);
