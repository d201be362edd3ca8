/* A thread's paths and tallies: finding one, and making one while there is room. */
#pragma once

#include "agent/calls/procedure.h"
#include "agent/calls/thread.h"

/* A new node's first gaps are timed. */
enum { FIRST_READINGS = 8 };

/* A node's first two fields, as one word. */
HOT uint64_t nodes_key(uint32_t parent, uint32_t procedure) {
    return (uint64_t)procedure << 32 | parent;
}

/* The thread's hash table holds cells, by open addressing. */
HOT uint32_t nodes_home(const struct thread *thread, uint64_t key) {
    return key * HASH_FACTOR >> 32 & thread->hash_mask;
}

HOT uint32_t nodes_next_bucket(const struct thread *thread, uint32_t bucket) {
    return (bucket + 1) & thread->hash_mask;
}

/* The node's cell, or 0. A procedure's tally has the parent 0. */
HOT uint32_t nodes_find(const struct thread *thread, uint32_t parent, uint32_t procedure) {
    typedef const uint64_t __attribute__((may_alias)) stored_key;
    uint64_t key = nodes_key(parent, procedure);
    uint32_t bucket = nodes_home(thread, key), cell;
    while (likely(cell = thread->buckets[bucket]) && unlikely(*(stored_key *)at_cell(cell) != key)) {
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* Keeps the compiler from holding registers for a second probe. */
        bucket = nodes_next_bucket(thread, bucket);
    }
    return cell;
}

/* Makes the root, and the tallies that take what nothing else has room for. Needs the lock. */
bool nodes_make_root(struct thread *thread, struct thread_record *record);
/* As `nodes_make_root`, for a thread that the data area has no room for. NULL if there is no memory either. */
struct thread_record *nodes_make_root_privately(struct thread *thread);

/* Gives the procedure its number, at no cost to the thread's figures. */
void nodes_publish(struct thread *thread, struct procedure *procedure);

/* A new path below the top of the stack, or 0 if it has to be folded. */
uint32_t nodes_new_path(struct thread *thread, uint32_t procedure);

/* The next three functions never fail: on a full disk they fall back on a node further up, or on the tally of other
 * procedures. */
struct tally *nodes_new_tally(struct thread *thread, uint32_t procedure);
uint32_t nodes_fold(struct thread *thread);
struct figures *nodes_detail(struct thread *thread);

/* NULL on a full disk. */
struct figures *nodes_detail_of(struct thread *thread, struct node *node);

/* The breakdown of the node in this cell, made if need be. NULL on a full disk. */
struct breakdown *nodes_breakdown(struct thread *thread, uint32_t node, uint32_t role);

HOT void figures_add(struct figures *sum, const struct figures *part, int sign) {
    sum->elapsed += sign * part->elapsed;
    sum->wait += sign * part->wait;
    sum->io.sync_io += sign * part->io.sync_io;
    sum->io.async_io += sign * part->io.async_io;
    sum->io.read_bytes += sign * part->io.read_bytes;
    sum->io.write_bytes += sign * part->io.write_bytes;
    sum->disk_bytes += sign * part->disk_bytes;
    sum->faults += sign * part->faults;
}
