/* Finding the procedure that a statement is put down to. */
#include "agent/sql/callers.h"

#include <string.h>

#include "agent/calls/tasks/tasks.h"
#include "agent/sql/visit.h"
#include "runtimes/agent.h"

enum { CACHED = 8192, RANK_BITS = 3 };

struct cache {
    volatile uintptr_t ranks[CACHED];
    struct procedure *volatile numbered[CACHED];
};

struct search {
    struct cache *cache;
    struct procedure *caller;
    enum sql_caller_rank best;
};

static struct sql_memory memory;

static enum sql_caller_rank ask_runtimes(const struct procedure *procedure) {
    if (!procedure->text_size || procedure->is_hidden)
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

/* An entry of `ranks` is a procedure's address, with its rank in the lowest bits. */
static enum sql_caller_rank rank_of(struct cache *cache, const struct procedure *procedure) {
    size_t at = sql_mix(0, (uintptr_t)procedure) % CACHED;
    uintptr_t entry = cache->ranks[at];
    if ((entry & ~(uintptr_t)RANK_BITS) != (uintptr_t)procedure)
        cache->ranks[at] = entry = (uintptr_t)procedure | ask_runtimes(procedure);
    return entry & RANK_BITS;
}

static struct procedure *numbered(struct cache *cache, uint32_t id) {
    size_t at = sql_mix(0, id) % CACHED;
    struct procedure *procedure = cache->numbered[at];
    return procedure && procedure->id == id ? procedure : (cache->numbered[at] = procedure_numbered(id));
}

/* Returns whether the search is over. */
static bool consider(struct search *search, struct procedure *procedure) {
    enum sql_caller_rank rank = rank_of(search->cache, procedure);
    if (rank > search->best)
        search->best = rank, search->caller = procedure;
    return rank == OWN_CALLER || (procedure->kind == REQUEST_PROCEDURE && search->caller);
}

/* A task's callers are those on the path that started it, and not the event loop's frames. */
static void search_path(struct search *search, const struct node *node) {
    for (; node->parent; node = at_cell(node->parent)) {
        struct procedure *procedure =
            node->procedure > TASK_PROCEDURE ? numbered(search->cache, node->procedure) : NULL;
        if (procedure && consider(search, procedure))
            return;
    }
}

struct procedure *sql_caller(const struct thread *thread) {
    struct search search = {.cache = sql_memory(&memory, sizeof *search.cache)};
    for (const struct frame *frame = thread->top; search.cache && frame != thread->base; frame--) {
        if (frame->procedure == &link_procedure)
            search_path(&search, frame->node);
        if (frame->procedure == &link_procedure ||
            (frame->origin != FROM_IMPORT && consider(&search, frame->procedure)))
            break;
        if (frame == thread->base + thread->unlinked_task.depth) {
            consider(&search, thread->unlinked_task.sql_caller);
            break;
        }
    }
    return search.caller;
}
