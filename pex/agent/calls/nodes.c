/* A thread's paths and tallies: making one while there is room. */
#include "agent/calls/nodes.h"

#include <string.h>

#include "agent/calls/breakdown.h"
#include "agent/calls/histograms.h"
#include "agent/calls/name_table.h"
#include "agent/calls/time/clock.h"
#include "agent/core/lock.h"

enum {
    FIRST_BUCKETS = PAGE / sizeof(uint32_t),
    SPARSE_BUCKETS = 1 << 16,
    VAST_TREE = 100000,
    PREFETCH_DISTANCE = 64,
    /* However short storage is, a thread has this many tallies, so that a small loop evicts none. */
    FEWEST_TALLIES = 8,
};

_Static_assert(sizeof(struct tally) == CHUNK_SIZE && sizeof(struct thread_record) == CHUNK_SIZE,
               "Each takes one chunk. Smaller structures are taken a chunk at a time, so that threads neither share "
               "cache lines nor take the lock for each.");

static size_t bucket_count(const struct thread *thread) {
    return (size_t)thread->hash_mask + 1;
}

/* The bucket that holds the cell, or else the free one where it belongs. */
static uint32_t bucket_of(const struct thread *thread, uint32_t cell) {
    const struct node *node = at_cell(cell);
    uint32_t bucket = nodes_home(thread, nodes_key(node->parent, node->procedure));
    while (thread->buckets[bucket] && thread->buckets[bucket] != cell)
        bucket = nodes_next_bucket(thread, bucket);
    return bucket;
}

static void link_node(struct thread *thread, uint32_t cell) {
    thread->buckets[bucket_of(thread, cell)] = cell;
}

/* The cells that follow may have passed over this one, so they are linked again. */
static void unlink_node(struct thread *thread, uint32_t cell) {
    uint32_t bucket = bucket_of(thread, cell);
    thread->buckets[bucket] = 0;
    while ((cell = thread->buckets[bucket = nodes_next_bucket(thread, bucket)])) {
        thread->buckets[bucket] = 0;
        link_node(thread, cell);
    }
}

/* Gives the thread a hash table of another size. `keep` moves its nodes over. */
static bool resize_table(struct thread *thread, size_t count, bool keep) {
    uint32_t *old = thread->buckets, *fresh = thread_pages(count * sizeof *fresh);
    size_t old_count = old ? bucket_count(thread) : 0;
    if (!fresh)
        return false;
    thread->buckets = fresh;
    thread->hash_mask = count - 1;
    for (size_t i = 0; keep && i < old_count; i++) {
        __builtin_prefetch(at_cell(old[(i + PREFETCH_DISTANCE) & (old_count - 1)]));
        if (old[i])
            link_node(thread, old[i]);
    }
    if (old)
        KERNEL(munmap, old, old_count * sizeof *old);
    return true;
}

static bool empty_table(struct thread *thread) {
    thread->nodes = 0;
    if (!thread->buckets || bucket_count(thread) != FIRST_BUCKETS)
        return resize_table(thread, FIRST_BUCKETS, false);
    memset(thread->buckets, 0, FIRST_BUCKETS * sizeof *thread->buckets);
    return true;
}

static void insert(struct thread *thread, struct node *node, uint32_t parent, uint32_t procedure) {
    node->parent = parent;
    node->procedure = procedure;
    /* In a vast tree most paths have only a few short gaps, and timing them all would be most of the cost. */
    node->readings_due = thread->nodes < VAST_TREE ? FIRST_READINGS : FIRST_READINGS / 4;
    link_node(thread, cell_of(node));
    thread->nodes++;
}

/* Whether the hash table can take another node, if need be by growing. Paths leave room in it for what totals need. */
static bool table_has_room(struct thread *thread, enum urgency urgency) {
    size_t count = bucket_count(thread);
    /* A second probe is a mispredicted branch, so a table is kept sparse until it is too large for the caches. */
    return thread->nodes < (count < SPARSE_BUCKETS ? count / 16 : count / 4) || resize_table(thread, 2 * count, true) ||
           (urgency != FOR_PATHS && thread->nodes < count - 1);
}

/* The next of a thread's spare structures, which are refilled a chunk at a time. NULL if there is no room. */
#define TAKE_SPARE(next, end, kind, urgency)                                                                           \
    ({                                                                                                                 \
        if (next == end && (next = end = thread_take(kind, urgency)))                                                  \
            end += CHUNK_SIZE / sizeof *end;                                                                           \
        next ? next++ : NULL;                                                                                          \
    })

static struct node *take_path(struct thread *thread, enum urgency urgency) {
    return TAKE_SPARE(thread->spare_paths, thread->spare_paths_end, PATHS, urgency);
}

/* A vast tree also takes the chunks that follow in the same page, so that it seldom needs the lock. */
static struct node *refill_paths(struct thread *thread) {
    agent_lock();
    struct node *node = take_path(thread, FOR_PATHS);
    while (node && thread->nodes >= VAST_TREE && area_next_is_adjacent() && thread_take(PATHS, FOR_PATHS))
        thread->spare_paths_end += CHUNK_SIZE / sizeof *node;
    agent_unlock();
    return node;
}

static bool take_detail(struct thread *thread, struct node *node) {
    struct figures *detail = TAKE_SPARE(thread->spare_details, thread->spare_details_end, DETAILS, FOR_TOTALS);
    node->detail = detail ? cell_of(detail) : 0;
    return detail;
}

static struct fold *take_fold(struct thread *thread, uint32_t parent) {
    if (!table_has_room(thread, FOR_TOTALS))
        return NULL;
    struct fold *fold = TAKE_SPARE(thread->spare_folds, thread->spare_folds_end, FOLDS, FOR_TOTALS);
    if (fold)
        insert(thread, &fold->node, parent, FOLDED_PROCEDURE);
    return fold;
}

static struct tally *take_tally(const struct thread_record *record, enum urgency urgency) {
    struct tally *tally = thread_take(TALLIES, urgency);
    if (tally)
        tally->thread = cell_of(record);
    return tally;
}

bool nodes_make_root(struct thread *thread, struct thread_record *record) {
    thread->spare_paths = thread->spare_paths_end = NULL;
    thread->spare_details = thread->spare_details_end = NULL;
    thread->spare_folds = thread->spare_folds_end = NULL;
    thread->spare_breakdowns = thread->spare_breakdowns_end = NULL;
    histograms_forget(thread);
    thread->eviction_hand = NULL;
    thread->tally_count = 0;
    struct node *root = empty_table(thread) ? take_path(thread, FOR_TOTALS) : NULL;
    if (!root || !take_detail(thread, root) || !take_fold(thread, cell_of(root)) ||
        !(thread->fold = take_tally(record, FOR_TOTALS)) || !(thread->other = take_tally(record, FOR_TOTALS)))
        return false;
    root->procedure = ROOT_PROCEDURE;
    root->readings_due = FIRST_READINGS;
    thread->fold->node.procedure = FOLDED_PROCEDURE;
    insert(thread, &thread->other->node, 0, OTHER_PROCEDURE);
    take_detail(thread, &thread->other->node);
    record->root = record->current = cell_of(root);
    thread->top = thread->base;
    *thread->base = (struct frame){.node = root, .cell = record->root};
    return true;
}

struct thread_record *nodes_make_root_privately(struct thread *thread) {
    thread->private_record = (struct thread_record){0};
    thread->top = thread->base;
    *thread->base = (struct frame){.node = &thread->private_node};
    return empty_table(thread) ? &thread->private_record : NULL;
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
    clock_exclude(thread, visit.began);
    thread_release(thread, visit.hold);
}

void nodes_publish(struct thread *thread, struct procedure *procedure) {
    struct visit visit = arrive(thread);
    procedure_publish(procedure);
    depart(thread, visit);
}

uint32_t nodes_new_path(struct thread *thread, uint32_t procedure) {
    if (thread->top - thread->base >= MAX_DEPTH) {
        session_report(TROUBLE_TOO_DEEP);
        return 0;
    }
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    struct node *node = NULL;
    bool needs_chunk = thread->spare_paths == thread->spare_paths_end;
    if ((!needs_chunk || area_has_room(FOR_PATHS)) && table_has_room(thread, FOR_PATHS))
        node = needs_chunk ? refill_paths(thread) : take_path(thread, FOR_PATHS);
    if (node)
        insert(thread, node, thread->top->cell, procedure);
    clock_exclude(thread, began);
    thread_release(thread, hold);
    if (!node)
        session_report(TROUBLE_TREE_FULL);
    return node ? cell_of(node) : 0;
}

static struct tally *add_tally(struct thread *thread, uint32_t procedure, enum urgency urgency) {
    if (!area_has_room(urgency))
        return NULL;
    struct visit visit = arrive(thread);
    struct tally *tally = table_has_room(thread, urgency) ? take_tally(thread->record, urgency) : NULL;
    if (tally) {
        struct tally *before = thread->eviction_hand ?: tally;
        tally->next_of_thread = before->next_of_thread;
        before->next_of_thread = cell_of(tally);
        thread->eviction_hand = tally;
        thread->tally_count++;
        insert(thread, &tally->node, 0, procedure);
    }
    depart(thread, visit);
    return tally;
}

/* Moves the figures of a tally that is not on the stack to the site's totals. It is emptied first, so that a reader or
 * a kill in between never finds them twice. */
static void evict(struct thread *thread, struct tally *tally) {
    struct procedure_totals totals = {tally->node.calls, tally->calls_made, .cumulative = tally->cumulative};
    if (tally->node.detail) {
        totals.inline_figures = *(struct figures *)at_cell(tally->node.detail);
        *(struct figures *)at_cell(tally->node.detail) = (struct figures){0};
    }
    totals.inline_figures.elapsed = tally->node.elapsed;
    tally->node.calls = tally->calls_made = tally->node.elapsed = tally->anchor = 0;
    tally->cumulative = (struct figures){0};
    breakdown_evict(thread, tally, &totals);
    thread->record->has_evicted = true;
    name_table_add(tally->node.procedure, &totals);
}

/* NULL if all the thread's tallies are on its stack. */
static struct tally *reuse_tally(struct thread *thread, uint32_t procedure) {
    uint64_t began = ticks();
    struct hold hold = thread_hold(thread);
    struct tally *found = NULL;
    for (unsigned tries = 0; !found && tries < thread->tally_count; tries++) {
        uint32_t cell = thread->eviction_hand->next_of_thread;
        struct tally *tally = thread->eviction_hand = at_cell(cell);
        if (!tally->active && !breakdown_is_open(thread, tally)) {
            evict(thread, found = tally);
            unlink_node(thread, cell);
            tally->node.procedure = procedure;
            tally->node.readings_due = FIRST_READINGS;
            link_node(thread, cell);
        }
    }
    clock_exclude(thread, began);
    thread_release(thread, hold);
    return found;
}

/* A trace's events name a tally by its cell, so there none is used for a second procedure. */
struct tally *nodes_new_tally(struct thread *thread, uint32_t procedure) {
    bool may_evict = !(session.options & TRACE_EVENTS);
    enum urgency urgency = thread->tally_count < FEWEST_TALLIES ? FOR_TOTALS : may_evict ? FOR_TALLIES : FOR_NAMES;
    struct tally *tally = add_tally(thread, procedure, urgency);
    if (!tally && may_evict)
        tally = reuse_tally(thread, procedure) ?: add_tally(thread, procedure, FOR_TOTALS);
    if (!tally)
        session_report(TROUBLE_TABLE_FULL);
    return tally ?: thread->other;
}

uint32_t nodes_fold(struct thread *thread) {
    const struct frame *frame = thread->top;
    uint32_t cell = nodes_find(thread, frame->cell, FOLDED_PROCEDURE);
    if (!cell && (thread->spare_folds != thread->spare_folds_end || area_has_room(FOR_TOTALS))) {
        struct visit visit = arrive(thread);
        struct fold *fold = take_fold(thread, frame->cell);
        depart(thread, visit);
        if (fold)
            return cell_of(fold);
    }
    while (!cell)
        cell = nodes_find(thread, (--frame)->cell, FOLDED_PROCEDURE);
    return cell;
}

struct figures *nodes_detail_of(struct thread *thread, struct node *node) {
    if (thread->is_unrecorded)
        return &thread->private_detail;
    if (!node->detail && (thread->spare_details != thread->spare_details_end || area_has_room(FOR_TOTALS))) {
        struct hold hold = thread_hold(thread);
        agent_lock();
        take_detail(thread, node);
        agent_unlock();
        thread_release(thread, hold);
    }
    return node->detail ? at_cell(node->detail) : NULL;
}

struct breakdown *nodes_breakdown(struct thread *thread, uint32_t node, uint32_t role) {
    uint32_t cell = nodes_find(thread, node, role);
    if (cell || (thread->spare_breakdowns == thread->spare_breakdowns_end && !area_has_room(FOR_TOTALS)))
        return cell ? at_cell(cell) : NULL;
    struct hold hold = thread_hold(thread);
    agent_lock();
    struct breakdown *breakdown =
        table_has_room(thread, FOR_TOTALS)
            ? TAKE_SPARE(thread->spare_breakdowns, thread->spare_breakdowns_end, BREAKDOWNS, FOR_TOTALS)
            : NULL;
    if (breakdown) {
        breakdown->node = node;
        breakdown->role = role;
        link_node(thread, cell_of(breakdown));
        thread->nodes++;
    }
    agent_unlock();
    thread_release(thread, hold);
    return breakdown;
}

struct figures *nodes_detail(struct thread *thread) {
    const struct frame *frame = thread->top;
    struct figures *detail = nodes_detail_of(thread, frame->node);
    if (detail || frame->tallied)
        return detail ?: at_cell(thread->other->node.detail);
    while (!frame->node->detail)
        frame--;
    return at_cell(frame->node->detail);
}
