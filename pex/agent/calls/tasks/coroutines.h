/* The steps of coroutines. `key` is an address that stays the same for all of a coroutine's life. */
#pragma once

#include "agent/calls/tasks/tasks.h"

struct step {
    const void *key;
    const void *identity; /* As given to `tasks_note_start`. */
    const void *mark;     /* For its frame. */
    struct procedure *procedure;
    bool is_call;            /* This is its first step. */
    struct procedure *above; /* For a first step: a frame that is to be below the coroutine's own at every step. */
};

/* The context that a first step will have. */
uint64_t coroutines_context(const struct thread *thread, const struct step *step);
/* False if the step is not counted. */
bool coroutines_enter(struct thread *thread, const struct step *step);

/* The next three are for the coroutine on top of the stack. `awaited` is what it hands to the event loop: those that
 * await it hand the same on. */
void coroutines_await(struct thread *thread, const void *key, const void *identity, const void *awaited);
/* An asynchronous generator has given a value, and waits for nothing. */
void coroutines_yield(struct thread *thread, const void *key, const void *identity);
void coroutines_end(struct thread *thread, const void *key, enum event_kind how, const char *exception);

/* For a task that was suspended before the hooks went in. Each step's coroutine awaits that of the next. `context`
 * is that of the steps from one with an `above` on, or else of all. */
void coroutines_adopt(struct thread *thread, const struct step *chain, size_t length, uint64_t context);
