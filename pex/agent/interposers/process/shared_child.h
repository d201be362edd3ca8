/* A child of `clone` that runs beside its parent in the same memory. Its calls are counted as a thread's. */
#pragma once

#include <sys/types.h>

struct shared_child;

/* Learns the size of a thread's static TLS. */
void shared_children_prepare(void);

/* NULL if it cannot have state of its own. `tls` gets the thread pointer to start it with. */
struct shared_child *shared_child_new(int (*work)(void *), void *argument, void **tls);

/* What the child runs. */
int shared_child_run(void *child);

/* In the parent, with the result of `clone`. */
void shared_child_started(struct shared_child *child, pid_t pid);
