/* Finding the procedure that a statement is put down to. */
#include "agent/sql/callers.h"

#include <string.h>

#include "agent/sql/visit.h"
#include "runtimes/agent.h"

enum { CACHED = 2048, RANK_BITS = 3 };

static struct sql_memory memory;

static enum sql_caller_rank ask_runtimes(const struct procedure *procedure) {
    if (!procedure->text_size)
        return NO_CALLER;
    struct procedure_names names = {.program = procedure->text};
    names.module = strchr(names.program, 0) + 1;
    names.procedure = strchr(names.module, 0) + 1;
    names.file = strchr(names.procedure, 0) + 1;
    names.object = strchr(names.file, 0) + 1;
    enum sql_caller_rank rank = NO_CALLER;
    FOR_EACH_RUNTIME (runtime)
        if (!rank && runtime->rank_sql_caller)
            rank = runtime->rank_sql_caller(procedure->kind, &names);
    return rank;
}

/* An entry of the cache is a procedure's address, with its rank in the lowest bits. */
static enum sql_caller_rank rank_of(const struct procedure *procedure, volatile uintptr_t cache[static CACHED]) {
    size_t at = sql_mix(0, (uintptr_t)procedure) % CACHED;
    uintptr_t entry = cache[at];
    if ((entry & ~(uintptr_t)RANK_BITS) != (uintptr_t)procedure)
        cache[at] = entry = (uintptr_t)procedure | ask_runtimes(procedure);
    return entry & RANK_BITS;
}

struct procedure *sql_caller(const struct thread *thread) {
    uintptr_t *cache = sql_memory(&memory, CACHED * sizeof *cache);
    struct procedure *caller = NULL;
    enum sql_caller_rank best = NO_CALLER;
    for (const struct frame *frame = thread->top; cache && frame != thread->base && best != OWN_CALLER; frame--) {
        if (frame->procedure->kind == REQUEST_PROCEDURE && caller)
            break;
        enum sql_caller_rank rank = frame->origin == FROM_IMPORT ? NO_CALLER : rank_of(frame->procedure, cache);
        if (rank > best)
            best = rank, caller = frame->procedure;
    }
    return caller;
}
