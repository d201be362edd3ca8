/* A thread's paths and tallies: making one while there is room. */
#include "stats/nodes.h"

#include "core/lock.h"
#include "stats/clock.h"

enum {
    FIRST_HASH_BITS = 10,
    /* Paths are taken in whole cache lines, so that threads neither share lines nor take the lock for each. */
    PATHS_IN_BATCH = 8,
};

static size_t bucket_count(const struct thread *thread) {
    return (size_t)1 << (32 - thread->hash_shift);
}

static void link_node(struct thread *thread, struct node *node) {
    uint32_t *bucket = nodes_bucket(thread, node->parent, node->procedure);
    node->next = *bucket;
    *bucket = cell_of(node);
}

/* Gives the thread a hash table of another size. `keep` moves its nodes over. */
static bool resize_table(struct thread *thread, unsigned bits, bool keep) {
    uint32_t *old = thread->buckets, *fresh = thread_pages(sizeof *fresh << bits);
    size_t old_count = old ? bucket_count(thread) : 0;
    if (!fresh)
        return false;
    thread->buckets = fresh;
    thread->hash_shift = 32 - bits;
    for (size_t i = 0; keep && i < old_count; i++)
        for (uint32_t cell = old[i], next; cell; cell = next) {
            struct node *node = at_cell(cell);
            next = node->next;
            link_node(thread, node);
        }
    if (old)
        KERNEL(munmap, old, old_count * sizeof *old);
    return true;
}

static void insert(struct thread *thread, struct node *node, uint32_t parent, uint32_t procedure) {
    node->parent = parent;
    node->procedure = procedure;
    link_node(thread, node);
    if (++thread->nodes == bucket_count(thread) / 2)
        resize_table(thread, 32 - thread->hash_shift + 1, true);
}

static struct node *take_path(struct thread *thread, enum urgency urgency) {
    if (thread->spare_paths == thread->spare_end) {
        thread->spare_paths = thread_take(PATHS, PATHS_IN_BATCH * sizeof(struct node), urgency);
        thread->spare_end = thread->spare_paths ? thread->spare_paths + PATHS_IN_BATCH : NULL;
    }
    return thread->spare_paths ? thread->spare_paths++ : NULL;
}

static struct tally *take_tally(struct thread *thread, const struct thread_record *record, uint32_t parent,
                                uint32_t procedure, enum urgency urgency) {
    struct tally *tally = thread_take(TALLIES, sizeof *tally, urgency);
    if (tally) {
        tally->thread = cell_of(record);
        insert(thread, &tally->node, parent, procedure);
    }
    return tally;
}

static bool take_detail(struct node *node) {
    struct figures *detail = thread_take(DETAILS, sizeof *detail, FOR_PROCEDURES);
    node->detail = detail ? cell_of(detail) : 0;
    return detail;
}

bool nodes_plant(struct thread *thread, struct thread_record *record) {
    thread->nodes = 0;
    thread->spare_paths = thread->spare_end = NULL;
    struct node *root = resize_table(thread, FIRST_HASH_BITS, false) ? take_path(thread, FOR_PROCEDURES) : NULL;
    if (!root || !take_detail(root))
        return false;
    root->procedure = ROOT_PROCEDURE;
    thread->root_fold = take_tally(thread, record, cell_of(root), FOLDED_PROCEDURE, FOR_PROCEDURES);
    thread->other = take_tally(thread, record, 0, OTHER_PROCEDURE, FOR_PROCEDURES);
    if (!thread->root_fold || !thread->other || !take_detail(&thread->other->node))
        return false;
    record->root = record->current = cell_of(root);
    thread->top = thread->base;
    *thread->base = (struct frame){.node = root, .cell = record->root};
    return true;
}

/* The slow paths below take the lock, keep signal handlers out, and leave their own time out of the figures. */
struct visit {
    struct hold hold;
    uint64_t began;
};

static struct visit arrive(struct thread *thread) {
    struct visit visit = {thread_hold(thread), ticks()};
    agent_lock();
    return visit;
}

static void depart(struct thread *thread, struct visit visit) {
    agent_unlock();
    clock_excuse(thread, visit.began);
    thread_release(thread, visit.hold);
}

uint32_t nodes_new_path(struct thread *thread, struct procedure *procedure) {
    if (thread->top - thread->base >= MAX_DEPTH) {
        session_report(TROUBLE_TOO_DEEP);
        return 0;
    }
    struct node *node = NULL;
    if (thread->spare_paths != thread->spare_end || area_has_room(PATHS, PATHS_IN_BATCH * sizeof *node, FOR_PATHS)) {
        struct visit visit = arrive(thread);
        if (procedure_publish(procedure) && (node = take_path(thread, FOR_PATHS)))
            insert(thread, node, thread->top->cell, procedure->id);
        depart(thread, visit);
    }
    if (!node)
        session_report(TROUBLE_TREE_FULL);
    return node ? cell_of(node) : 0;
}

struct tally *nodes_new_tally(struct thread *thread, struct procedure *procedure) {
    struct tally *tally = NULL;
    if (area_has_room(TALLIES, sizeof *tally, FOR_PROCEDURES)) {
        struct visit visit = arrive(thread);
        if (procedure_publish(procedure))
            tally = take_tally(thread, thread->record, 0, procedure->id, FOR_PROCEDURES);
        depart(thread, visit);
    }
    if (!tally)
        session_report(TROUBLE_TABLE_FULL);
    return tally ? tally : thread->other;
}

struct tally *nodes_fold(struct thread *thread) {
    const struct frame *frame = thread->top;
    uint32_t cell = nodes_find(thread, frame->cell, FOLDED_PROCEDURE);
    if (!cell && area_has_room(TALLIES, sizeof(struct tally), FOR_FOLDS)) {
        struct visit visit = arrive(thread);
        struct tally *fold = take_tally(thread, thread->record, frame->cell, FOLDED_PROCEDURE, FOR_FOLDS);
        depart(thread, visit);
        if (fold)
            return fold;
    }
    while (!cell)
        cell = nodes_find(thread, (--frame)->cell, FOLDED_PROCEDURE);
    return at_cell(cell);
}

struct figures *nodes_detail(struct thread *thread) {
    const struct frame *frame = thread->top;
    if (!frame->node->detail && area_has_room(DETAILS, sizeof(struct figures), FOR_PROCEDURES)) {
        struct hold hold = thread_hold(thread);
        agent_lock();
        take_detail(frame->node);
        agent_unlock();
        thread_release(thread, hold);
    }
    if (!frame->node->detail)
        session_report(TROUBLE_TABLE_FULL);
    if (!frame->node->detail && frame->tallied)
        return at_cell(thread->other->node.detail);
    while (!frame->node->detail)
        frame--;
    return at_cell(frame->node->detail);
}
