/* A thread's whole stack: managed frames if it has any, with those of the extensions that they called; else native. */
#pragma once

#include "recorder/sampler/thread.h"

struct stack {
    int32_t node; /* NO_NODE if there was no room, or the stack would not hold still. */
    bool is_managed;
    bool is_torn;
    bool in_extension;
    bool may_gain_callers; /* As in `struct reading`. */
    bool is_fair; /* A managed stack shows where the thread uses a processor, and not where it waits for one. */
};

/* `snapshot` may have no registers. */
struct stack stack_of(struct thread *thread, struct snapshot *snapshot);

/* The managed frames alone, as they are now. There is no node unless `is_managed`. */
struct stack stack_of_managed(struct thread *thread);

/* Whether the snapshot has native code that managed code called, other than the engine's own. */
bool is_in_extension(struct thread *thread, struct snapshot *snapshot);

/* The node of a stack that is only one of the code ids below FIRST_CODE. */
int32_t stack_unknown(const struct thread *thread, uint32_t code_id);
